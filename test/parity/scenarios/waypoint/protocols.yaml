# Sniffed, HTTP/2, gRPC-Web and database ports, a headless Service, and pods with and without tunnels.
ambient: true
proxies: [waypoint]
known:
  - { reason: waypoint-headless-match, at: "*.rangeMatchers[0.0.0.0 32]", luff: absent }
pods:
  - { name: web-sidecar, labels: { app: web } }
  - { name: web-old, labels: { app: web }, hbone: false }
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
metadata: { name: mixed }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: auto, port: 81 }, { name: http2, port: 82 }, { name: grpc-web, port: 83 }, { name: mongo, port: 84 }, { name: https, port: 85 }]
---
apiVersion: v1
kind: Service
metadata: { name: bare }
spec:
  clusterIP: None
  selector: { app: web }
  ports: [{ name: http, port: 8080 }, { name: tcp, port: 9000 }]
