proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: fleet }
spec:
  hosts: [fleet.corp.test]
  location: MESH_INTERNAL
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 8080 }]
  resolution: STATIC
  workloadSelector: { labels: { app: web } }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm }
spec:
  address: 198.51.100.1
  labels: { app: web }
  serviceAccount: vm
  ports: { http: 81 }
  locality: west/c
