proxies: [web-v1]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web }
spec:
  workloadSelector: { labels: { app: web } }
  inboundConnectionPool: { tcp: { maxConnections: 10 } }
  ingress:
    - { port: { number: 8080, name: http, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8081" }
    - { port: { number: 8082, name: grpc, protocol: GRPC }, defaultEndpoint: "0.0.0.0:8083", connectionPool: { http: { http2MaxRequests: 5 } } }
    - { port: { number: 8084, name: tcp, protocol: TCP }, defaultEndpoint: "unix:///var/run/app.sock" }
    - { port: { number: 8086, name: tls, protocol: TLS }, bind: 0.0.0.0 }
    - { port: { number: 8088, name: six, protocol: HTTP2 }, defaultEndpoint: "[::1]:8089" }
