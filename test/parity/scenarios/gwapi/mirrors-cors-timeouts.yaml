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
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: door }]
  rules:
    - matches: [{ path: { value: /mirror } }]
      filters:
        - { type: RequestMirror, requestMirror: { backendRef: { name: grpc, port: 7070 } } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: web, port: 9000 }, fraction: { numerator: 1, denominator: 8 } } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: gone, port: 80 }, percent: 5 } }
      timeouts: { request: 10s }
      backendRefs: [{ name: web, port: 80 }]
    - filters:
        - type: CORS
          cors:
            allowOrigins: ["https://shop.test", "https://*.shop.test", "http://*"]
            allowMethods: [GET, PUT]
            allowHeaders: ["*"]
            exposeHeaders: [x-total]
            allowCredentials: true
      timeouts: { request: 10s, backendRequest: 2s }
      backendRefs: [{ name: web, port: 80 }]
    - matches: [{ path: { value: /open } }]
      filters: [{ type: CORS, cors: { allowOrigins: ["*"], maxAge: 60 } }]
      backendRefs: [{ name: web, port: 80 }]
