# Private and public rules beside one with a selector.
proxies: [client, web-v1, other/api-v1, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: a }
spec:
  host: web
  workloadSelector: { matchLabels: { app: client } }
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 1 } } }
  subsets: [{ name: s1, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: b }
spec:
  host: web
  exportTo: [.]
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 2 } } }
  subsets: [{ name: s2, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: c }
spec:
  host: grpc
  workloadSelector: { matchLabels: { app: client } }
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 3 } } }
  subsets: [{ name: s3, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: d }
spec:
  host: grpc
  exportTo: [., other]
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 4 } } }
  subsets: [{ name: s4, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: e }
spec:
  host: grpc
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 5 } } }
  subsets: [{ name: s5, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: f }
spec:
  host: api.other.svc.cluster.local
  workloadSelector: { matchLabels: { app: client } }
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 6 } } }
  subsets: [{ name: s6, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: g, namespace: other }
spec:
  host: api
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 7 } } }
  subsets: [{ name: s7, labels: { version: v1 } }]
