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
  tcp:
    - match: [{ port: 9000, sourceLabels: { app: client } }]
      route:
        - { destination: { host: web, subset: v1 }, weight: 80 }
        - { destination: { host: web, subset: v2 }, weight: 20 }
        - { destination: { host: web }, weight: 0 }
    - { match: [{ sourceNamespace: other }], route: [{ destination: { host: web, subset: v2 } }] }
    - { match: [{ port: 9001 }], route: [{ destination: { host: web, subset: v1 } }] }
