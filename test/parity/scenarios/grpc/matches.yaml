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
    - match: [{ uri: { prefix: /shop.Till/ }, headers: { x-user: { regex: "a.*" } } }]
      route: [{ destination: { host: grpc, subset: v2 } }]
      timeout: 3s
      retries: { attempts: 3, retryOn: unavailable }
    - fault: { delay: { fixedDelay: 1s, percentage: { value: 5 } }, abort: { grpcStatus: ABORTED, percentage: { value: 1 } } }
      route: [{ destination: { host: grpc, subset: v1 } }]
