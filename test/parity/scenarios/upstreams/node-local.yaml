proxies: [client, far, istio-system/ingress]
pods:
  - { name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, node: node-c }
  - { name: web-v4, labels: { app: web, version: v1, istio-locality: north.d.rack }, serviceAccount: web }
  - { name: far, labels: { app: client, version: v1 }, node: node-c }
---
apiVersion: v1
kind: Service
metadata: { name: agent }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }]
  internalTrafficPolicy: Local
