proxies: [web-v1]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web }
spec:
  workloadSelector: { labels: { app: web } }
  ingress:
    - { port: { number: 9080, name: http, protocol: HTTP }, captureMode: NONE, defaultEndpoint: "127.0.0.1:8080" }
    - { port: { number: 9081, name: tcp, protocol: TCP }, captureMode: NONE, bind: 0.0.0.0, defaultEndpoint: "127.0.0.1:9000" }
