# Redirects with and without routes, and redirects that routes make.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: [shop.example.com, bare.example.com, also.example.com]
      tls: { httpsRedirect: true }
    - port: { number: 443, name: shop, protocol: HTTPS }
      hosts: [shop.example.com]
      tls:
        mode: SIMPLE
        credentialName: shop
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com]
  gateways: [default/edge]
  http:
    - match: [{ uri: { prefix: /old } }]
      redirect: { uri: /new, derivePort: FROM_REQUEST_PORT }
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
