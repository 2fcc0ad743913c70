proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP, hostname: shop.test }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: named, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  parentRefs: [{ name: door }]
  hostnames: [shop.test]
  rules: [{ matches: [{ path: { value: /a } }, {}], backendRefs: [{ name: web, port: 80 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: unnamed, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  parentRefs: [{ name: door }]
  rules: [{ matches: [{ path: { value: /a/b } }], backendRefs: [{ name: grpc, port: 7070 }] }]
