# A Sidecar hides an authorization provider that clears the route cache.
proxies: [web-v1]
meshConfig:
  extensionProviders:
    - { name: guard, envoyExtAuthzHttp: { service: api.other.svc.cluster.local, port: 80, clearRouteCache: true } }
known:
  - { reason: hidden-collector, at: "default/web-v1 *[outbound|80||api.other.svc.cluster.local]", istiod: absent }
  - { reason: route-cache, at: "*.clearRouteCache", istiod: absent, luff: true }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress: [{ hosts: [./*] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: guard }
spec:
  selector: { matchLabels: { app: web } }
  action: CUSTOM
  provider: { name: guard }
  rules: [{ to: [{ operation: { paths: [/admin] } }] }]
