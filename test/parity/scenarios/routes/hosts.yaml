proxies: [client, other/api-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: corp }
spec:
  hosts: ["*.corp.test", api.corp.test]
  ports: [{ name: http, number: 8000, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: wide }
spec:
  hosts: ["*.corp.test"]
  http: [{ name: wide, route: [{ destination: { host: web, port: { number: 80 } } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: unregistered }
spec:
  hosts: [front.test, 192.0.2.1]
  http: [{ route: [{ destination: { host: web, subset: v1 } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: public, creationTimestamp: "2024-01-01T00:00:00Z" }
spec:
  hosts: [web]
  http: [{ name: public, route: [{ destination: { host: web, subset: v1 } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: private, namespace: other }
spec:
  hosts: [web.default.svc.cluster.local]
  exportTo: ["."]
  http: [{ name: private, route: [{ destination: { host: api.other.svc.cluster.local } }] }]
