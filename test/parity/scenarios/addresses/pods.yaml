ambient: true
proxies: [istio-system/ztunnel]
pods:
  - { name: unready, proxy: captured, labels: { app: web }, ready: false }
  - { name: unmeshed, proxy: none, labels: { app: web, istio.io/dataplane-mode: ambient } }
  - { name: older, hbone: false, labels: { app: web } }
  - { name: pending, proxy: none, annotations: { ambient.istio.io/redirection: pending } }
  - { name: named, proxy: none, node: node-c, labels: { app.kubernetes.io/name: shop, app.kubernetes.io/version: "2", app: other } }
  - { name: located, proxy: captured, labels: { app: web, istio-locality: west.c } }
  - { name: elsewhere, proxy: none, node: unknown, labels: { service.istio.io/workload-name: batch } }
