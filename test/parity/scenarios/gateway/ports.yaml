# A Service's port becomes its target port, and any other is listened on as it is.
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
    - port: { number: 9090, name: direct, protocol: HTTP2 }
      hosts: ["*.example.com"]
    - port: { number: 9091, name: grpc, protocol: GRPC }
      hosts: ["*.example.com"]
    - port: { number: 9092, name: grpc-web, protocol: GRPC-WEB }
      hosts: ["*.example.com"]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: target, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  servers:
    - port: { number: 8080, name: target, protocol: HTTP }
      hosts: ["*.example.org"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com]
  gateways: [default/edge]
  http:
    - match: [{ uri: { prefix: /a } }]
      route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: org }
spec:
  hosts: [shop.example.org]
  gateways: [target]
  http:
    - match: [{ port: 8080 }]
      route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
