proxies: [client, web-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: all, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  host: web
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 1 } } }
  subsets: [{ name: v1, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: own, creationTimestamp: "2026-03-01T00:00:00Z" }
spec:
  host: web
  workloadSelector: { matchLabels: { app: client } }
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 2 } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: more, creationTimestamp: "2026-04-01T00:00:00Z" }
spec:
  host: web
  workloadSelector: { matchLabels: { app: client } }
  subsets: [{ name: v2, labels: { version: v2 } }]
