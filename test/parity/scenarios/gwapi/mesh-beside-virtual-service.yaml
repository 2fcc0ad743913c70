proxies: [client, other/api-v1]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  hosts: [web]
  http: [{ name: older, route: [{ destination: { host: web, port: { number: 80 } } }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  parentRefs: [{ group: "", kind: Service, name: web }]
  rules:
    - backendRefs: [{ name: api, namespace: other, port: 80 }]
