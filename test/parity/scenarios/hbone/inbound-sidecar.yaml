ambient: true
proxies: [sidecar]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: sidecar }
spec:
  workloadSelector: { labels: { app: sidecar } }
  ingress:
    - { port: { name: http, number: 9080, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8080" }
    - { port: { name: tcp, number: 9090, protocol: TCP }, captureMode: NONE, defaultEndpoint: "127.0.0.1:9000" }
  egress: [{ hosts: [other/*] }]
