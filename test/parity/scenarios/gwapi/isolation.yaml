proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: any, port: 80, protocol: HTTP }
    - { name: wild, port: 80, protocol: HTTP, hostname: "*.shop.test" }
    - { name: exact, port: 80, protocol: HTTP, hostname: till.shop.test }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: any }
spec:
  parentRefs: [{ name: door, sectionName: any }]
  hostnames: [other.test, "*.shop.test", till.shop.test]
  rules:
    - matches: [{ path: { value: /any } }]
      backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: wild }
spec:
  parentRefs: [{ name: door, sectionName: wild }]
  hostnames: [other.test, "*.shop.test", till.shop.test]
  rules:
    - matches: [{ path: { value: /wild } }]
      backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: exact }
spec:
  parentRefs: [{ name: door, sectionName: exact }]
  hostnames: [other.test, "*.shop.test", till.shop.test]
  rules:
    - matches: [{ path: { value: /exact } }]
      backendRefs: [{ name: web, port: 80 }]
