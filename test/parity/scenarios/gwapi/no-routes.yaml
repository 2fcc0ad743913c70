proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: tcp, port: 9000, protocol: TCP }
    - { name: tls, port: 443, protocol: TLS, tls: { mode: Passthrough } }
