proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: rpc }
spec:
  parentRefs: [{ name: door }]
  hostnames: [shop.test]
  rules:
    - matches:
        - method: { service: shop.Till, method: Pay }
        - method: { service: shop.Cart }
        - method: { method: Get }
        - method: { type: RegularExpression, service: "shop.[A-Z].*" }
        - headers: [{ name: x-plan, value: gold }]
      filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { add: [{ name: x-rpc, value: "1" }] } }]
      backendRefs: [{ name: grpc, port: 7070 }]
    - backendRefs: [{ name: grpc, port: 7070 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: door }]
  hostnames: [shop.test]
  rules:
    - matches: [{ path: { value: /web } }]
      backendRefs: [{ name: web, port: 80 }]
