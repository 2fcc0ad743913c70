# Tokens and an external authorizer, each for one Service.
ambient: true
proxies: [waypoint]
meshConfig:
  extensionProviders: [{ name: guard, envoyExtAuthzGrpc: { service: api.other.svc.cluster.local, port: 80 } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: web }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  jwtRules:
    - issuer: https://id.example.com
      jwks: '{"keys":[{"kty":"OKP","crv":"Ed25519","x":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaA"}]}'
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: web }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  rules: [{ from: [{ source: { requestPrincipals: ["https://id.example.com/*"] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: guard }
spec:
  targetRefs: [{ kind: Service, group: "", name: grpc }]
  action: CUSTOM
  provider: { name: guard }
  rules: [{ to: [{ operation: { paths: [/admin] } }] }]
