proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: grpc }
spec:
  hosts: [grpc]
  http:
    - route:
        - { destination: { host: grpc, subset: v1 }, weight: 80 }
        - { destination: { host: grpc, subset: v2 }, weight: 20 }
