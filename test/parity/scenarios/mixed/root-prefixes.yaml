# Gateway API rules that replace the prefix "/", or replace a prefix with it.
proxies: [front-istio]
known:
  - { reason: root-prefix, at: "*.redirect.*Rewrite" }
  - { reason: root-prefix, at: "*.route.prefixRewrite", istiod: /x, luff: /x/ }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: shop }
spec:
  parentRefs: [{ name: front }]
  rules:
    - matches: [{ path: { value: /old } }]
      filters: [{ type: RequestRedirect, requestRedirect: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }]
    - matches: [{ path: { value: / } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /x } } }]
      backendRefs: [{ name: web, port: 80 }]
