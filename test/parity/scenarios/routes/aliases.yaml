proxies: [client, other/api-v1]
---
apiVersion: v1
kind: Service
metadata: { name: pay }
spec:
  type: ExternalName
  externalName: api.other.svc.cluster.local
  ports: [{ name: http, port: 80 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ route: [{ destination: { host: pay } }] }]
  tcp: [{ route: [{ destination: { host: pay, port: { number: 80 } } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: other }
spec:
  hosts: [api]
  http: [{ timeout: 2s, route: [{ destination: { host: api } }] }]
