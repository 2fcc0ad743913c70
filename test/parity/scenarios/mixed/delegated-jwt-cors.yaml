# A gateway checks tokens, and delegates by claim to teams that allow other origins.
proxies: [istio-system/ingress, client]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: istio-system }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*.corp.test"], tls: { httpsRedirect: true } }
    - { port: { number: 443, name: https, protocol: HTTPS }, hosts: ["*.corp.test"], tls: { mode: SIMPLE, credentialName: edge } }
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: edge, namespace: istio-system }
spec:
  selector: { matchLabels: { istio: ingressgateway } }
  jwtRules:
    - issuer: https://id.corp.test
      jwks: '{"keys":[{"kty":"OKP","crv":"Ed25519","x":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaA"}]}'
      outputClaimToHeaders: [{ header: x-user, claim: sub }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: edge, namespace: istio-system }
spec:
  selector: { matchLabels: { istio: ingressgateway } }
  action: DENY
  rules: [{ from: [{ source: { notRequestPrincipals: ["*"] } }], to: [{ operation: { notMethods: [OPTIONS], ports: ["8443"] } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: root, namespace: istio-system }
spec:
  hosts: [shop.corp.test]
  gateways: [edge]
  http:
    - match: [{ uri: { prefix: /api }, headers: { "@request.auth.claims.groups": { exact: staff } } }]
      corsPolicy: { allowOrigins: [{ exact: "https://shop.corp.test" }], allowMethods: [GET, POST], maxAge: 1h }
      timeout: 5s
      headers: { request: { set: { x-edge: root } } }
      delegate: { name: api, namespace: other }
    - { delegate: { name: web, namespace: default } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: other }
spec:
  http:
    - match: [{ uri: { prefix: /api/admin } }]
      rewrite: { uri: /admin }
      route: [{ destination: { host: api } }]
    - { timeout: 1s, route: [{ destination: { host: api } }] }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  http:
    - corsPolicy: { allowOrigins: [{ regex: "https://.*" }], allowCredentials: true }
      route: [{ destination: { host: web, port: { number: 80 } } }]
