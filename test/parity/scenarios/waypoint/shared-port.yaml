# One port number for HTTP and for TCP.
ambient: true
proxies: [waypoint]
known:
  - { reason: waypoint-shared-port, at: "*.listenerFilters[envoy.filters.listener.http_inspector].filterDisabled*" }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: tcp, port: 80 }]
