# Of servers that cannot share a port, the older stays.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: ["*.example.com"]
    - port: { number: 31400, name: tcp, protocol: TCP }
      hosts: ["*"]
    - port: { number: 443, name: shop, protocol: HTTPS }
      hosts: [shop.example.com]
      tls:
        mode: SIMPLE
        credentialName: shop
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: late, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: tcp, protocol: TCP }
      hosts: ["*"]
    - port: { number: 31400, name: http, protocol: HTTP }
      hosts: ["*"]
    - port: { number: 80, name: secure, protocol: HTTPS }
      hosts: [a.example.com]
      tls: { mode: SIMPLE, credentialName: a }
    - port: { number: 443, name: https, protocol: HTTPS }
      hosts: [shop.example.com, late.example.com]
      tls: { mode: SIMPLE, credentialName: late }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*"]
  gateways: [edge, late]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
  tcp:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
