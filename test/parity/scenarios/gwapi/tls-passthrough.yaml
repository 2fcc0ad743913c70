proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: tls, port: 443, protocol: TLS, hostname: "*.shop.test", tls: { mode: Passthrough } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: till }
spec:
  parentRefs: [{ name: door }]
  hostnames: [till.shop.test, other.test]
  rules:
    - backendRefs: [{ name: web, port: 443, weight: 3 }, { name: web, port: 9000 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: rest }
spec:
  parentRefs: [{ name: door }]
  hostnames: ["*.test"]
  rules:
    - backendRefs: [{ name: web, port: 443 }]
