proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress: [{ hosts: ["*/*"] }]
  outboundTrafficPolicy: { mode: ALLOW_ANY, egressProxy: { host: istio-ingressgateway.istio-system.svc.cluster.local, port: { number: 31400 } } }
