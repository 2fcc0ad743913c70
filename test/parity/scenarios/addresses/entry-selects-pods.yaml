ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: web }
spec:
  hosts: [web.internal]
  addresses: [198.51.100.1]
  location: MESH_INTERNAL
  ports: [{ name: http, number: 80, protocol: HTTP }, { name: tcp, number: 90, protocol: TCP, targetPort: 91 }]
  resolution: STATIC
  workloadSelector: { labels: { app: web } }
  subjectAltNames: [spiffe://cluster.local/ns/default/sa/web]
