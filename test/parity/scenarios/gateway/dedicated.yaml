# A Gateway's own pods take Istio's Gateways from their namespace alone.
proxies: [front-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { gateway.networking.k8s.io/gateway-name: front }
  servers:
    - port: { number: 8080, name: own, protocol: HTTP }
      hosts: ["*"]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: other }
spec:
  selector: { gateway.networking.k8s.io/gateway-name: front }
  servers:
    - port: { number: 9090, name: foreign, protocol: HTTP }
      hosts: ["*"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
