ambient: true
proxies: [istio-system/ztunnel]
meshConfig: { trustDomain: example.org }
---
apiVersion: v1
kind: Namespace
metadata: { name: istio-system, labels: { topology.istio.io/network: east } }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm }
spec:
  address: 192.0.2.1
  labels: { app: web }
