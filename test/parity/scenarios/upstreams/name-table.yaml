proxies: [{ pod: client, metadata: { DNS_CAPTURE: "true" } }]
pods:
  - { name: db-0, labels: { app: db }, hostname: db-0, subdomain: db }
  - { name: db-1, labels: { app: db }, subdomain: db }
  - { name: db-2, labels: { app: db }, subdomain: db, ready: false }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec:
  clusterIP: None
  selector: { app: db }
  ports: [{ name: http, port: 8100 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api }
spec:
  hosts: [api.corp.test]
  ports: [{ name: tcp, number: 7001, protocol: TCP }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: fixed }
spec:
  hosts: [fixed.corp.test]
  addresses: [192.0.2.1, 192.0.2.2, 198.51.100.0/24]
  ports: [{ name: tcp, number: 7002, protocol: TCP }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: private, namespace: other }
spec:
  hosts: [private.corp.test]
  addresses: [192.0.2.3]
  exportTo: [.]
  ports: [{ name: tcp, number: 7002, protocol: TCP }]
---
apiVersion: v1
kind: Service
metadata: { name: alias }
spec:
  type: ExternalName
  externalName: web.default.svc.cluster.local
