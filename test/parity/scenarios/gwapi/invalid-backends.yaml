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
    - matches: [{ path: { value: /denied } }]
      backendRefs: [{ name: api, namespace: other, port: 80 }]
    - matches: [{ path: { value: /missing } }]
      backendRefs: [{ name: gone, port: 80 }, { name: web, port: 80 }]
    - matches: [{ path: { value: /kind } }]
      backendRefs: [{ group: a.test, kind: Other, name: web }]
    - matches: [{ path: { value: /zero } }]
      backendRefs: [{ name: web, port: 80, weight: 0 }]
    - matches: [{ path: { value: /none } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: dropped }
spec:
  parentRefs: [{ name: door }]
  rules:
    - filters: [{ type: ExtensionRef, extensionRef: { group: a.test, kind: Other, name: a } }]
      backendRefs: [{ name: web, port: 80 }]
