ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: v1
kind: Service
metadata: { name: manual }
spec:
  clusterIP: 10.96.0.20
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: manual-1, labels: { kubernetes.io/service-name: manual } }
addressType: IPv4
ports: [{ name: http, port: 8080 }, { name: unknown, port: 9 }]
endpoints:
  - { addresses: [192.0.2.1] }
  - { addresses: [192.0.2.2], conditions: { ready: false }, nodeName: node-b }
  - { addresses: [10.244.0.3] }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: orphan, labels: { kubernetes.io/service-name: missing } }
addressType: IPv4
endpoints: [{ addresses: [192.0.2.3] }]
