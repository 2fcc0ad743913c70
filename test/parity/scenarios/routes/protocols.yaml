proxies: [web-v1]
---
apiVersion: v1
kind: Service
metadata: { name: more }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: grpc-web, port: 7001 }, { name: mongo, port: 27017 }, { name: mysql, port: 3306 }, { name: redis, port: 6379 }]
