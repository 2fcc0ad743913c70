proxies: [client, web-v1]
meshConfig: { tcpKeepalive: { probes: 9, time: 70s } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    connectionPool:
      tcp: { maxConnections: 10, connectTimeout: 2s, maxConnectionDuration: 1h, idleTimeout: 5m, tcpKeepalive: { probes: 3 } }
      http:
        http1MaxPendingRequests: 4
        http2MaxRequests: 5
        maxRequestsPerConnection: 6
        maxRetries: 7
        maxConcurrentStreams: 8
        http2KeepAlive: { interval: 20s, timeout: 5s }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy:
    connectionPool:
      tcp: { maxConnections: 10, connectTimeout: 2s, maxConnectionDuration: 1h, idleTimeout: 5m, tcpKeepalive: { probes: 3 } }
      http:
        http1MaxPendingRequests: 4
        http2MaxRequests: 5
        maxRequestsPerConnection: 6
        maxRetries: 7
        maxConcurrentStreams: 8
        http2KeepAlive: { interval: 20s, timeout: 5s }
