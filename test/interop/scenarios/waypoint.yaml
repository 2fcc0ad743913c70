apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint, namespace: app, labels: { istio.io/waypoint-for: all } }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
status:
  addresses: [{ type: IPAddress, value: 10.96.0.9 }]
---
apiVersion: v1
kind: Service
metadata: { name: waypoint, namespace: app, labels: { gateway.istio.io/managed: istio.io-mesh-controller } }
spec:
  clusterIP: 10.96.0.9
  selector: { gateway.networking.k8s.io/gateway-name: waypoint }
  ports: [{ name: mesh, port: 15008, appProtocol: hbone }]
---
apiVersion: v1
kind: Service
metadata: { name: echo, namespace: app, labels: { istio.io/use-waypoint: waypoint } }
spec:
  clusterIP: 10.96.0.10
  selector: { app: echo }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: tcp, port: 9000, targetPort: 9090 }
    - { name: undeclared, port: 7000, targetPort: 7070 }
---
apiVersion: v1
kind: Service
metadata: { name: next, namespace: app }
spec:
  clusterIP: 10.96.0.11
  selector: { version: v2 }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: tcp, port: 9000, targetPort: 9090 }
