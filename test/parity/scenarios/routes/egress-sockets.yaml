proxies: [client]
known:
  - { reason: http-proxy-ports, at: "* routes[*].ignorePortInHostMatching", istiod: true, luff: absent }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress:
    - { port: { number: 0, name: http, protocol: HTTP }, bind: "unix:///var/run/http.sock", hosts: ["other/*"] }
    - { port: { number: 0, name: tcp, protocol: TCP }, bind: "unix://@grpc", hosts: ["./grpc.default.svc.cluster.local"] }
