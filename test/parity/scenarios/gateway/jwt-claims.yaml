# Routing by the claims of a token.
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
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: jwt, namespace: istio-system }
spec:
  selector: { matchLabels: { istio: ingressgateway } }
  jwtRules:
    - issuer: https://id.example.com
      jwks: '{"keys":[{"kty":"OKP","crv":"Ed25519","x":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaA"}]}'
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.example.com]
  gateways: [default/edge]
  http:
    - match:
        - headers: { "@request.auth.claims.groups": { exact: testers } }
        - headers: { "@request.auth.claims[realm][role.name]": { prefix: admin } }
          withoutHeaders: { "@request.auth.claims.sub": { regex: "bot-.*" } }
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
