# Virtual hosts are what servers and routes have in common, and equal ones are folded.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: ["*.example.com", one.example.org, 192.0.2.1]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com, a.long.example.com, "*.example.org", unserved.test]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: any }
spec:
  hosts: ["*"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
