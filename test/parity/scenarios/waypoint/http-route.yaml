# Two HTTPRoutes on one Service, and a GRPCRoute.
ambient: true
proxies: [waypoint]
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
metadata: { name: web-next }
spec:
  clusterIP: 10.96.0.21
  selector: { version: v2 }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ kind: Service, group: "", name: web, port: 80 }]
  rules:
    - backendRefs: [{ name: web, port: 80, weight: 3 }, { name: web-next, port: 80, weight: 1 }]
    - matches: [{ path: { value: /lost } }]
      backendRefs: [{ name: lost, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: beta }
spec:
  parentRefs: [{ kind: Service, group: "", name: web }]
  rules:
    - matches: [{ path: { value: /beta } }]
      filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-beta, value: "1" }] } }]
      backendRefs: [{ name: web-next, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: grpc }
spec:
  parentRefs: [{ kind: Service, group: "", name: grpc }]
  rules: [{ matches: [{ method: { service: echo.Echo, method: Say } }], backendRefs: [{ name: grpc, port: 7070 }] }]
