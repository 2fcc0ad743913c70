ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: oldest, namespace: other }
spec:
  hosts: [a.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: older }
spec:
  hosts: [a.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.2 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: newest }
spec:
  hosts: [a.example.com, b.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.3 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: shadowed }
spec:
  hosts: [web.default.svc.cluster.local]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.4 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: override, namespace: other }
spec:
  hosts: [web.default.svc.cluster.local]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.5 }]
