proxies: [client, web-v1, other/api-v1]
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
metadata: { name: web }
spec:
  hosts: [web]
  gateways: [mesh, elsewhere]
  http:
    - { name: gateway, match: [{ gateways: [elsewhere] }], route: [{ destination: { host: api.other.svc.cluster.local } }] }
    - { name: port, match: [{ port: 81 }], route: [{ destination: { host: api.other.svc.cluster.local } }] }
    - { name: labels, match: [{ sourceLabels: { app: client } }], route: [{ destination: { host: web, subset: v2 } }] }
    - { name: namespace, match: [{ sourceNamespace: other }], route: [{ destination: { host: web, subset: v1 } }] }
