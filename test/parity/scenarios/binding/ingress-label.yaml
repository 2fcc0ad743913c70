# Whether gateways go through the waypoint, by a service's label or its namespace's.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint, istio.io/ingress-use-waypoint: "true" } }
---
apiVersion: v1
kind: Service
metadata: { name: direct, labels: { istio.io/ingress-use-waypoint: "false" } }
spec: { clusterIP: 10.96.1.1, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: unbound, labels: { istio.io/use-waypoint: none } }
spec: { clusterIP: 10.96.1.2, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: entry }
spec:
  hosts: [entry.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
