proxies: [client]
pods: [{ name: web-v3, labels: { app: web }, serviceAccount: web, ready: false }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    outlierDetection: { consecutive5xxErrors: 0, consecutiveGatewayErrors: 2, interval: 5s, baseEjectionTime: 1m, maxEjectionPercent: 40 }
  subsets:
    - { name: panic, trafficPolicy: { outlierDetection: { minHealthPercent: 30 } } }
    - { name: local, trafficPolicy: { outlierDetection: { splitExternalLocalOriginErrors: true, consecutiveLocalOriginFailures: 4 } } }
