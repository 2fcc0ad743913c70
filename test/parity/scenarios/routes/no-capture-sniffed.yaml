proxies: [{ pod: client, metadata: { INTERCEPTION_MODE: NONE } }]
---
apiVersion: v1
kind: Service
metadata: { name: first }
spec: { clusterIP: 10.96.0.20, selector: { app: web }, ports: [{ name: plain, port: 7000 }, { name: http, port: 7001 }] }
---
apiVersion: v1
kind: Service
metadata: { name: second }
spec: { clusterIP: 10.96.0.21, selector: { app: web }, ports: [{ name: plain, port: 7000 }, { name: other, port: 7001 }] }
