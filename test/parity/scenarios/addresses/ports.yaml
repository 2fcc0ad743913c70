ambient: true
proxies: [istio-system/ztunnel]
pods:
  - { name: web-v3, proxy: captured, labels: { app: web }, ports: { admin: 9901, http: 8081 } }
---
apiVersion: v1
kind: Service
metadata: { name: ports }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: http-admin, port: 81, targetPort: admin }
    - { name: http2, port: 82 }
    - { name: grpc-web, port: 83 }
    - { name: https, port: 84 }
    - { name: mongo, port: 85 }
    - { name: plain, port: 86 }
    - { name: cleartext, port: 87, appProtocol: kubernetes.io/h2c }
    - { name: database, port: 3306 }
