ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: static, labels: { app: legacy, version: v7 }, annotations: { ambient.istio.io/redirection: enabled } }
spec:
  hosts: [a.example.com, b.example.com]
  addresses: [198.51.100.1, "2001:db8::7"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints:
    - { address: 192.0.2.1, ports: { http: 8000 }, serviceAccount: legacy, locality: east/a, weight: 2 }
    - { address: 192.0.2.2, labels: { app: own } }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: legacy }
spec:
  selector: { matchLabels: { app: legacy } }
  rules: [{ from: [{ source: { namespaces: [default] } }] }]
