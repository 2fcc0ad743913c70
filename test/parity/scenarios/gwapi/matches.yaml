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
  hostnames: [shop.test, "*.shop.test"]
  rules:
    - matches:
        - path: { type: Exact, value: /exact }
        - path: { value: /prefix/ }
        - path: { type: RegularExpression, value: "/item/[0-9]+" }
      backendRefs: [{ name: web, port: 80 }]
    - name: narrow
      matches:
        - method: POST
          headers: [{ name: x-plan, value: gold }, { type: RegularExpression, name: x-region, value: eu-.* }]
        - queryParams: [{ name: beta, value: "1" }]
      backendRefs: [{ name: web, port: 80 }]
    - backendRefs: [{ name: web, port: 80 }]
