proxies: [client, other/api-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: a, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: b, creationTimestamp: "2026-03-01T00:00:00Z" }
spec:
  host: web
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 1 } } }
  subsets: [{ name: v1, labels: { version: v2 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: c, creationTimestamp: "2026-04-01T00:00:00Z" }
spec:
  host: web
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 2 } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: d, creationTimestamp: "2026-02-01T00:00:00Z" }
spec:
  host: grpc
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 3 } } }
  subsets: [{ name: v1 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: e, creationTimestamp: "2026-03-01T00:00:00Z" }
spec:
  host: grpc
  exportTo: [other]
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 4 } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: all, namespace: istio-system }
spec:
  host: "*.local"
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 5 } } }
