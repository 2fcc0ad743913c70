proxies: [client]
---
apiVersion: v1
kind: Service
metadata: { name: plain }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: plain, port: 7000 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: plain }
spec:
  hosts: [plain]
  tcp: [{ route: [{ destination: { host: web, port: { number: 9000 } } }] }]
  http: [{ route: [{ destination: { host: web, port: { number: 80 } } }] }]
