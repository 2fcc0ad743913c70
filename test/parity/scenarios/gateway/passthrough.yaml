# TLS routed by name, beside a server that ends it. A name goes to its first route.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: through, protocol: TLS }
      hosts: ["*.example.com"]
      tls: { mode: PASSTHROUGH }
    - port: { number: 443, name: shop, protocol: HTTPS }
      hosts: [shop.example.com]
      tls:
        mode: SIMPLE
        credentialName: shop
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  tls:
    - match: [{ sniHosts: [b.example.com, a.example.com] }]
      route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 443 } } }]
    - match: [{ sniHosts: ["*.eu.example.com"] }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: late, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  hosts: [a.example.com]
  gateways: [default/edge]
  tls:
    - match: [{ sniHosts: [a.example.com] }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
