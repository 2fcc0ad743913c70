proxies: [client, far]
pods:
  - { name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, node: node-c }
  - { name: web-v4, labels: { app: web, version: v1, istio-locality: north.d.rack }, serviceAccount: web }
  - { name: far, labels: { app: client, version: v1 }, node: node-c }
---
apiVersion: v1
kind: Service
metadata: { name: zone }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }]
  trafficDistribution: PreferClose
---
apiVersion: v1
kind: Service
metadata: { name: node, annotations: { networking.istio.io/traffic-distribution: PreferSameNode } }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }]
---
apiVersion: v1
kind: Service
metadata: { name: ruled, annotations: { networking.istio.io/traffic-distribution: PreferClose } }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: ruled }
spec:
  host: ruled
  trafficPolicy: { loadBalancer: { localityLbSetting: { enabled: false } } }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, annotations: { networking.istio.io/traffic-distribution: PreferSameZone } }
