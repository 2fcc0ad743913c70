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
metadata: { name: all, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  hosts: ["*.default.svc.cluster.local", "*.nowhere.test"]
  http: [{ name: all, route: [{ destination: { host: web, port: { number: 80 } } }] }]
  tcp: [{ route: [{ destination: { host: web, subset: v1 } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ name: web, route: [{ destination: { host: web, subset: v2 } }] }]
  tcp: [{ route: [{ destination: { host: web, subset: v2 } }] }]
