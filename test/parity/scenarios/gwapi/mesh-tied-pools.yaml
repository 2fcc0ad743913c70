# Two pools of one Service, made at the same time, as a sidecar sees them.
proxies: [client]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: anywhere }
spec:
  parentRefs: [{ kind: Service, group: "", name: web }]
  rules: [{ backendRefs: [{ name: grpc, port: 7070 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: ported }
spec:
  parentRefs: [{ kind: Service, group: "", name: web, port: 80 }]
  rules: [{ backendRefs: [{ name: web, port: 80 }] }]
