# Beside echo.yaml.
apiVersion: v1
kind: Service
metadata: { name: captured, namespace: app }
spec:
  clusterIP: 10.96.0.20
  selector: { app: captured }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: http2, port: 81, targetPort: 8081 }
    - { name: tcp, port: 9000, targetPort: 9090 }
    - { name: undeclared, port: 7000, targetPort: 7070 }
    - { name: db, port: 3306, appProtocol: tcp }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: app }
spec:
  selector: { istio: ingressgateway }
  servers: [{ port: { number: 8000, name: http, protocol: HTTP }, hosts: [shop.test] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop, namespace: app }
spec:
  hosts: [shop.test]
  gateways: [edge]
  http: [{ route: [{ destination: { host: captured, port: { number: 80 } } }] }]
---
apiVersion: v1
kind: Service
metadata: { name: waypoint, namespace: app, labels: { gateway.istio.io/managed: istio.io-mesh-controller } }
spec:
  clusterIP: 10.96.0.30
  selector: { gateway.networking.k8s.io/gateway-name: waypoint }
  ports: [{ name: mesh, port: 15008, appProtocol: hbone }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint, namespace: app }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
status: { addresses: [{ type: Hostname, value: waypoint.app.svc.cluster.local }] }
