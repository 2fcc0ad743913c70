# Mounted files in place of the gateway's identity.
proxies:
  - pod: istio-system/ingress
    metadata:
      TLS_SERVER_CERT_CHAIN: /etc/certs/cert.pem
      TLS_SERVER_KEY: /etc/certs/key.pem
      TLS_SERVER_ROOT_CERT: /etc/certs/roots.pem
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: mesh, protocol: HTTPS }
      hosts: [mesh.example.com]
      tls:
        mode: ISTIO_MUTUAL
        subjectAltNames: [spiffe://cluster.local/ns/default/sa/client]
    - port: { number: 31400, name: tcp, protocol: TLS }
      hosts: [db.example.com]
      tls: { mode: ISTIO_MUTUAL }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
  tcp:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
