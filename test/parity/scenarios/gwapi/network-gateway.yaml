proxies: [door-istio]
known: [{ reason: emptied-localities, at: "*endpoints[outbound_.*].endpoints", luff: absent }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: cross, port: 15443, protocol: TLS, hostname: "*.local", tls: { mode: Passthrough, options: { gateway.istio.io/listener-protocol: auto-passthrough } } }
