ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: v1
kind: Service
metadata: { name: zone }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  trafficDistribution: PreferClose
---
apiVersion: v1
kind: Service
metadata: { name: zone-unready }
spec:
  clusterIP: 10.96.0.21
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  trafficDistribution: PreferClose
  publishNotReadyAddresses: true
---
apiVersion: v1
kind: Service
metadata: { name: node, annotations: { networking.istio.io/traffic-distribution: PreferSameNode } }
spec:
  clusterIP: 10.96.0.22
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata: { name: local }
spec:
  clusterIP: 10.96.0.23
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
---
apiVersion: v1
kind: Service
metadata: { name: unready }
spec:
  clusterIP: 10.96.0.24
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  publishNotReadyAddresses: true
---
apiVersion: v1
kind: Namespace
metadata: { name: other, annotations: { networking.istio.io/traffic-distribution: PreferSameZone } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: near, namespace: other }
spec:
  hosts: [near.example.com]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: DNS
