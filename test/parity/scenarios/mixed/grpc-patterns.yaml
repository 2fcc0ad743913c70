# A GRPCRoute whose patterns have alternatives, and a header value with a percent sign.
proxies: [front-istio]
known:
  - { reason: method-alternatives, at: "*.safeRegex.regex", luff: "*(?:Get|List)" }
  - { reason: method-alternatives, at: "*.decorator.operation", luff: "*(?:Get|List)" }
  - { reason: lone-percent, at: "*.header.value", istiod: 50%, luff: 50%% }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: calls }
spec:
  parentRefs: [{ name: front }]
  rules:
    - matches: [{ method: { type: RegularExpression, service: shop.Till, method: Get|List } }]
      filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-share, value: 50% }] } }]
      backendRefs: [{ name: grpc, port: 7070 }]
