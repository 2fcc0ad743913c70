proxies: [client, far]
pods:
  - { name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, node: node-c }
  - { name: web-v4, labels: { app: web, version: v1, istio-locality: north.d.rack }, serviceAccount: web }
  - { name: far, labels: { app: client, version: v1 }, node: node-c }
  - { name: web-v5, labels: { app: web, version: v1, topology.istio.io/network: other }, serviceAccount: web, node: node-c }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    outlierDetection: { consecutive5xxErrors: 3 }
    loadBalancer: { localityLbSetting: { failoverPriority: [version, topology.kubernetes.io/region] } }
  subsets:
    - { name: fixed, trafficPolicy: { loadBalancer: { localityLbSetting: { failoverPriority: [version=v2] } } } }
    - name: network
      trafficPolicy: { loadBalancer: { localityLbSetting: { failoverPriority: [topology.istio.io/network, topology.kubernetes.io/zone] } } }
    - name: both
      trafficPolicy: { loadBalancer: { localityLbSetting: { failoverPriority: [version], failover: [{ from: west, to: north }] } } }
