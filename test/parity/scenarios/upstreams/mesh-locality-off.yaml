proxies: [client]
meshConfig: { localityLbSetting: { enabled: false } }
pods:
  - { name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, node: node-c }
  - { name: web-v4, labels: { app: web, version: v1, istio-locality: north.d.rack }, serviceAccount: web }
  - { name: far, labels: { app: client, version: v1 }, node: node-c }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { outlierDetection: { consecutive5xxErrors: 3 } }
