proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  allowedListeners: { namespaces: { from: All } }
  listeners:
    - { name: http, port: 80, protocol: HTTP, hostname: shop.test }
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: { name: team, namespace: other }
spec:
  parentRef: { name: door, namespace: default }
  listeners:
    - { name: own, port: 80, protocol: HTTP, hostname: team.test }
    - { name: taken, port: 80, protocol: HTTP, hostname: shop.test }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: door }]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: team, namespace: other }
spec:
  parentRefs: [{ kind: ListenerSet, name: team }]
  rules:
    - backendRefs: [{ name: api, port: 80 }]
