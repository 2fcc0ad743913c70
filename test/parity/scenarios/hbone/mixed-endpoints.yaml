ambient: true
proxies: [sidecar, istio-system/ingress]
pods:
  - { name: web-sidecar, labels: { app: web, version: v3 }, serviceAccount: web, ports: { http: 8080 } }
  - { name: web-old, hbone: false, labels: { app: web, version: v3 }, serviceAccount: web, ports: { http: 8080 } }
  - { name: web-plain, proxy: none, labels: { app: web, version: v3 }, serviceAccount: web, ports: { http: 8080 } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec: { host: web, subsets: [{ name: v1, labels: { version: v1 } }, { name: v3, labels: { version: v3 } }] }
