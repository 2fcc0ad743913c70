proxies: [client]
---
apiVersion: v1
kind: Service
metadata: { name: plain }
spec: { clusterIP: 10.96.0.20, selector: { app: web }, ports: [{ name: plain, port: 80 }] }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress:
    - { port: { number: 80, name: http, protocol: HTTP }, bind: 127.0.0.1, captureMode: NONE, hosts: ["./*"] }
    - { port: { number: 9000, name: http-too, protocol: HTTP }, hosts: ["./*"] }
    - { port: { number: 443, name: tls, protocol: TLS }, hosts: ["istio-system/*"] }
    - { hosts: ["*/*"] }
