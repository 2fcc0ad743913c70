# Policies that target a Gateway, beside one that selects its pod.
proxies: [front-istio, client]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: jwt }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: front }]
  jwtRules:
    - issuer: https://id.example.com
      jwks: '{"keys":[{"kty":"OKP","crv":"Ed25519","x":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaA"}]}'
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: front }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: front }]
  rules: [{ from: [{ source: { requestPrincipals: ["*"] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: back }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: back }]
  action: DENY
  rules: [{}]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: namespace }
spec:
  action: DENY
  rules: [{ to: [{ operation: { methods: [TRACE], ports: ["80"] } }] }]
