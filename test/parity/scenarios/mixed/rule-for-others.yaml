# The most specific rule is for other callers, which hides the wider ones beside it.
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
  host: "*.default.svc.cluster.local"
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 2 } } }
  subsets: [{ name: s2, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: c, namespace: other }
spec:
  host: api
  exportTo: [default]
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 3 } } }
  subsets: [{ name: s3, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: d, namespace: other }
spec:
  host: "*.other.svc.cluster.local"
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 4 } } }
  subsets: [{ name: s4, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: e, namespace: istio-system }
spec:
  host: "*.local"
  trafficPolicy: { connectionPool: { tcp: { maxConnections: 5 } } }
  subsets: [{ name: s5, labels: { version: v1 } }]
