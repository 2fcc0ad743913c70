proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: simple, port: 443, protocol: HTTPS, hostname: a.test, tls: { options: { gateway.istio.io/tls-terminate-mode: ISTIO_SIMPLE } } }
    - { name: mutual, port: 443, protocol: HTTPS, hostname: b.test, tls: { options: { gateway.istio.io/tls-terminate-mode: ISTIO_MUTUAL } } }
    - { name: ended, port: 8443, protocol: TLS, hostname: c.test, tls: { options: { gateway.istio.io/tls-terminate-mode: ISTIO_SIMPLE } } }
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
kind: TLSRoute
metadata: { name: db }
spec:
  parentRefs: [{ name: door }]
  hostnames: [c.test]
  rules:
    - backendRefs: [{ name: web, port: 9000 }]
