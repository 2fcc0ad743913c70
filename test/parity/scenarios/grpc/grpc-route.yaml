proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: grpc }
spec:
  parentRefs: [{ group: "", kind: Service, name: grpc }]
  rules:
    - matches: [{ method: { service: shop.Till, method: Pay } }]
      backendRefs: [{ name: grpc, port: 7070 }]
