proxies: [{ pod: web-v1, metadata: { INTERCEPTION_MODE: NONE } }, { pod: web-v2, metadata: { INTERCEPTION_MODE: NONE, UNPRIVILEGED_POD: "true" } }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web }
spec:
  workloadSelector: { labels: { version: v1 } }
  ingress: [{ port: { number: 9080, name: http, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8080" }]
  egress:
    - { port: { number: 9000, name: tcp, protocol: TCP }, bind: 127.0.0.2, hosts: ["./*"] }
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*/*"] }
