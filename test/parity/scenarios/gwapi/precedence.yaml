proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: young, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  parentRefs: [{ name: door }]
  rules:
    - matches: [{ path: { value: /a } }, { path: { value: /a/b } }]
      backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: old, namespace: other, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  parentRefs: [{ name: door, namespace: default }]
  rules:
    - matches: [{ path: { value: /a } }]
      backendRefs: [{ name: api, port: 80 }]
    - backendRefs: [{ name: api, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: named }
spec:
  parentRefs: [{ name: door }]
  hostnames: [shop.test]
  rules:
    - matches: [{ path: { value: /named } }]
      backendRefs: [{ name: web, port: 80 }]
