# A listener for one host has no route, and a wider listener's route would cover that host.
proxies: [front-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners:
    - { name: wide, port: 80, protocol: HTTP, hostname: "*.corp.test" }
    - { name: narrow, port: 80, protocol: HTTP, hostname: shop.corp.test }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: wide }
spec:
  parentRefs: [{ name: front, sectionName: wide }]
  rules: [{ backendRefs: [{ name: web, port: 80 }] }]
