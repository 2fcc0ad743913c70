proxies: [client, istio-system/ingress]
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
