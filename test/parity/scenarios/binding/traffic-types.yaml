# What each waypoint takes, by its own label or that of its class.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: istio-waypoint, labels: { istio.io/waypoint-for: workload } }
spec: { controllerName: istio.io/mesh-controller }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: by-class }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: for-service, labels: { istio.io/waypoint-for: service } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: for-all, labels: { istio.io/waypoint-for: all } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: for-none, labels: { istio.io/waypoint-for: none } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: by-class } }
---
apiVersion: v1
kind: Service
metadata: { name: to-service, labels: { istio.io/use-waypoint: for-service } }
spec: { clusterIP: 10.96.1.1, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-all, labels: { istio.io/use-waypoint: for-all } }
spec: { clusterIP: 10.96.1.2, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-none, labels: { istio.io/use-waypoint: for-none } }
spec: { clusterIP: 10.96.1.3, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: to-service, labels: { istio.io/use-waypoint: for-service } }
spec: { address: 10.8.0.1 }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: to-all, labels: { istio.io/use-waypoint: for-all } }
spec: { address: 10.8.0.2 }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: to-none, labels: { istio.io/use-waypoint: for-none } }
spec: { address: 10.8.0.3 }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: listed }
spec:
  hosts: [listed.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1, labels: { istio.io/use-waypoint: for-all } }]
