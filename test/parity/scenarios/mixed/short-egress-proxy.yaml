# An egress proxy by its short name.
proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  outboundTrafficPolicy: { mode: ALLOW_ANY, egressProxy: { host: web, port: { number: 9000 } } }
