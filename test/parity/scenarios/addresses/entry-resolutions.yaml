ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: dns }
spec:
  hosts: [a.example.com, b.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: listed }
spec:
  hosts: [c.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: DNS_ROUND_ROBIN
  endpoints: [{ address: origin.example.com }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: none }
spec:
  hosts: ["*.example.org"]
  addresses: [198.51.100.0/24]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: NONE
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: dynamic }
spec:
  hosts: ["*.example.net"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: DYNAMIC_DNS
