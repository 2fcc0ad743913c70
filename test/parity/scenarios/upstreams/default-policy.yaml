proxies: [client, web-v1]
meshConfig:
  defaultTrafficPolicy:
    connectionPool: { tcp: { maxConnections: 50 }, http: { idleTimeout: 30s } }
    outlierDetection: { consecutive5xxErrors: 9 }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy: { connectionPool: { http: { maxRetries: 1 } } }
