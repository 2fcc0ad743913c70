proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    outlierDetection: { consecutive5xxErrors: 3 }
    tls: { mode: ISTIO_MUTUAL }
    portLevelSettings: [{ port: { number: 9000 }, tls: { mode: DISABLE } }]
  subsets:
    - { name: v1, labels: { version: v1 }, trafficPolicy: { loadBalancer: { simple: RANDOM } } }
    - name: v2
      labels: { version: v2 }
      trafficPolicy:
        loadBalancer: { simple: RANDOM }
        portLevelSettings: [{ port: { number: 80 }, connectionPool: { tcp: { maxConnections: 2 } } }]
