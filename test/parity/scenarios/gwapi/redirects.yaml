proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: other, port: 8080, protocol: HTTP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: door }]
  rules:
    - matches: [{ path: { value: /scheme } }]
      filters: [{ type: RequestRedirect, requestRedirect: { scheme: https } }]
    - matches: [{ path: { value: /host } }]
      filters: [{ type: RequestRedirect, requestRedirect: { hostname: other.test, statusCode: 301 } }]
    - matches: [{ path: { value: /port } }]
      filters: [{ type: RequestRedirect, requestRedirect: { port: 8443, statusCode: 308 } }]
    - matches: [{ path: { value: /whole } }]
      filters: [{ type: RequestRedirect, requestRedirect: { path: { type: ReplaceFullPath, replaceFullPath: /one } } }]
    - matches: [{ path: { value: /old } }]
      filters: [{ type: RequestRedirect, requestRedirect: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /new } } }]
