# Versions, suites and pins, above the mesh's defaults.
proxies: [istio-system/ingress]
meshConfig:
  tlsDefaults: { minProtocolVersion: TLSV1_3, ecdhCurves: [P-256], cipherSuites: [ECDHE-RSA-AES256-GCM-SHA384] }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: default, protocol: HTTPS }
      hosts: [default.example.com]
      tls:
        mode: SIMPLE
        credentialName: a
    - port: { number: 443, name: old, protocol: HTTPS }
      hosts: [old.example.com]
      tls:
        mode: SIMPLE
        credentialName: a
        minProtocolVersion: TLSV1_0
        maxProtocolVersion: TLSV1_2
        cipherSuites: [AES128-SHA, ROT13, AES128-SHA]
    - port: { number: 443, name: pinned, protocol: HTTPS }
      hosts: [pinned.example.com]
      tls:
        mode: MUTUAL
        credentialName: a
        verifyCertificateHash: [abababababababababababababababababababababababababababababababab]
        verifyCertificateSpki: [AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=]
    - port: { number: 443, name: mesh, protocol: HTTPS }
      hosts: [mesh.example.com]
      tls:
        mode: ISTIO_MUTUAL
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
