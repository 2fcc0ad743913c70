proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: a, port: 9000, protocol: TCP }
    - { name: b, port: 9001, protocol: TCP }
    - { name: c, port: 9002, protocol: TCP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: one }
spec:
  parentRefs: [{ name: door, sectionName: a }]
  rules:
    - backendRefs: [{ name: web, port: 9000 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: split }
spec:
  parentRefs: [{ name: door, port: 9001 }]
  rules:
    - backendRefs: [{ name: web, port: 9000, weight: 3 }, { name: web, port: 443 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: denied }
spec:
  parentRefs: [{ name: door, sectionName: c }]
  rules:
    - backendRefs: [{ name: api, namespace: other, port: 80 }]
