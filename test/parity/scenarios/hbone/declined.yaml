ambient: true
proxies:
  - { pod: sidecar, metadata: { DISABLE_HBONE_SEND: "true" } }
  - { pod: istio-system/ingress, metadata: { DISABLE_HBONE_SEND: "true" } }
  - old
pods: [{ name: old, hbone: false }]
