ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm }
spec:
  address: 192.0.2.1
  labels: { app: web, version: v3 }
  serviceAccount: web
  ports: { http: 8000 }
  locality: west/c/rack
  weight: 3
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: captured, labels: { app: web }, annotations: { ambient.istio.io/redirection: enabled } }
spec:
  address: "2001:db8::1"
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: native }
spec:
  address: vm.example.com
  labels: { app: vm, networking.istio.io/tunnel: http }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: vms }
spec:
  hosts: [vm.internal]
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 81 }]
  resolution: DNS
  workloadSelector: { labels: { app: vm } }
