proxies: [client]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: one-port, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, port: 80 }]
  rules: [{ backendRefs: [{ name: web, port: 80 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: every-port, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  parentRefs: [{ group: "", kind: Service, name: web }]
  rules: [{ matches: [{ path: { value: /a } }], backendRefs: [{ name: grpc, port: 7070 }] }]
