proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: v1
kind: Service
metadata: { name: pods }
spec:
  clusterIP: None
  selector: { app: web }
  ports: [{ name: tcp, port: 9000 }, { name: http, port: 8080 }, { name: plain, port: 7000 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: pods }
spec:
  hosts: [pods]
  tcp: [{ match: [{ port: 9000 }], route: [{ destination: { host: web, subset: v2 } }] }]
  http: [{ route: [{ destination: { host: web, port: { number: 80 } } }] }]
