proxies: [client]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: web }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, port: 9000 }]
  rules: [{ backendRefs: [{ name: api, namespace: other, port: 80, weight: 2 }, { name: grpc, port: 7070 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: web }
spec:
  parentRefs: [{ group: "", kind: Service, name: web }]
  hostnames: [web.default.svc.cluster.local]
  rules: [{ backendRefs: [{ name: grpc, port: 7070 }] }]
