# The address in a Gateway's status, whoever wrote it.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: theirs }
spec: { controllerName: example.com/other }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: by-ip }
spec: { gatewayClassName: theirs, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
status: { addresses: [{ type: IPAddress, value: 10.96.1.50 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: by-name }
spec: { gatewayClassName: theirs, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
status: { addresses: [{ type: IPAddress, value: 10.96.1.51 }, { type: Hostname, value: theirs.corp.test }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waiting }
spec: { gatewayClassName: theirs, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: ip-only, annotations: { networking.istio.io/address-type: IPAddress } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
status: { addresses: [{ type: IPAddress, value: 10.96.2.60 }] }
---
apiVersion: v1
kind: Service
metadata: { name: ip-only }
spec:
  clusterIP: 10.96.2.60
  selector: { gateway.networking.k8s.io/gateway-name: ip-only }
  ports: [{ name: mesh, port: 15008 }]
---
apiVersion: v1
kind: Service
metadata: { name: to-by-ip, labels: { istio.io/use-waypoint: by-ip } }
spec: { clusterIP: 10.96.2.1, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-by-name, labels: { istio.io/use-waypoint: by-name } }
spec: { clusterIP: 10.96.2.2, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-waiting, labels: { istio.io/use-waypoint: waiting } }
spec: { clusterIP: 10.96.2.3, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-ip-only, labels: { istio.io/use-waypoint: ip-only } }
spec: { clusterIP: 10.96.2.4, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
