proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: other }
spec:
  hosts: [api.other.svc.cluster.local]
  http: [{ route: [{ destination: { host: grpc.default.svc.cluster.local, port: { number: 7070 } } }] }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress:
    - { port: { number: 9000, name: tcp, protocol: TCP }, captureMode: NONE, hosts: ["./*"] }
    - { hosts: ["other/*", "./web.default.svc.cluster.local"] }
  outboundTrafficPolicy: { mode: REGISTRY_ONLY }
