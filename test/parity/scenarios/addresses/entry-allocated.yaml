ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: given }
spec:
  hosts: [a.example.com, b.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: DNS
status:
  addresses:
    - { host: a.example.com, value: 240.240.0.1 }
    - { host: a.example.com, value: "2001:2::1" }
    - { host: b.example.com, value: 240.240.0.2 }
    - { host: b.example.com, value: "2001:2::2" }
