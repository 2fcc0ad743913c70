proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy: { connectionPool: { http: { http2MaxRequests: 7 } }, loadBalancer: { simple: LEAST_REQUEST } }
  subsets:
    - { name: v1, labels: { version: v1 }, trafficPolicy: { loadBalancer: { consistentHash: { httpHeaderName: x-user } } } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: grpc }
spec:
  hosts: [grpc]
  http:
    - { match: [{ headers: { x-user: { prefix: a } } }], route: [{ destination: { host: grpc, subset: v1 } }] }
    - route: [{ destination: { host: grpc } }]
