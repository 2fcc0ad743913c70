proxies: [client, other/api-v1]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: producer, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, port: 80 }]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: consumer, namespace: other, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, namespace: default, port: 80 }]
  rules:
    - timeouts: { request: 1s }
      backendRefs: [{ name: api, port: 80 }]
