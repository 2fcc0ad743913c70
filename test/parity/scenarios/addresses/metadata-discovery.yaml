ambient: true
proxies: [{ pod: sidecar, workloads: true }]
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm }
spec:
  address: 192.0.2.1
  labels: { app: vm }
