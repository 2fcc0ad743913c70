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
    - filters:
        - type: RequestHeaderModifier
          requestHeaderModifier: { set: [{ name: X-Set, value: a }, { name: Host, value: inner.test }], add: [{ name: x-add, value: b }], remove: [X-Gone] }
        - { type: ResponseHeaderModifier, responseHeaderModifier: { set: [{ name: x-took, value: "%DURATION%" }] } }
      backendRefs:
        - name: web
          port: 80
          weight: 9
          filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-side, value: web }] } }]
        - { name: grpc, port: 7070 }
        - { name: web, port: 9000, weight: 0 }
