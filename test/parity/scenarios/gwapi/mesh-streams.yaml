proxies: [client, other/api-v1]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: tcp }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, port: 9000 }]
  rules:
    - backendRefs: [{ name: web, port: 9000, weight: 3 }, { name: grpc, port: 7070 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: rpc }
spec:
  parentRefs: [{ group: "", kind: Service, name: grpc }]
  rules:
    - matches: [{ method: { service: shop.Till } }]
      backendRefs: [{ name: grpc, port: 7070 }]
