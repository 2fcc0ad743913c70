proxies: [{ pod: client, config: { proxyHeaders: { attemptCount: { disabled: true }, xForwardedHost: { enabled: true } } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ rewrite: { authority: a.test }, route: [{ destination: { host: web } }] }]
