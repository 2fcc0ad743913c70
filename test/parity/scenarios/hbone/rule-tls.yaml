ambient: true
proxies: [sidecar, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets:
    - { name: disable, trafficPolicy: { tls: { mode: DISABLE } } }
    - { name: mesh, trafficPolicy: { tls: { mode: ISTIO_MUTUAL } } }
    - { name: simple, trafficPolicy: { tls: { mode: SIMPLE, sni: web.example.com } } }
    - name: mutual
      trafficPolicy:
        tls: { mode: MUTUAL, clientCertificate: /tls/cert.pem, privateKey: /tls/key.pem, caCertificates: /tls/ca.pem }
