# Several VirtualServices and Gateways on one host, with catch-alls last.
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
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: other, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: ["*.example.com"]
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
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: other }
spec:
  hosts: [Shop.example.com]
  gateways: [edge]
  http:
    - match: [{ uri: { prefix: /b } }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: both, namespace: other, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  hosts: [shop.example.com]
  gateways: [edge, default/edge]
  http:
    - match: [{ uri: { exact: /c }, gateways: [default/edge] }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
    - match: [{ uri: { exact: /d } }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
