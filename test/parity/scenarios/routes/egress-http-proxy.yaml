proxies: [client]
known:
  - { reason: http-proxy-ports, at: "* routes[*].ignorePortInHostMatching", istiod: true, luff: absent }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress:
    - { port: { number: 3128, name: proxy, protocol: HTTP_PROXY }, bind: 127.0.0.1, captureMode: NONE, hosts: ["./*"] }
    - { hosts: ["other/*"] }
