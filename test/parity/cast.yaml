# What every scenario starts from. Pods get 10.244.0.1, .2 and so on, in this order.
pods:
  - { name: client, labels: { app: client }, serviceAccount: client }
  - { name: web-v1, labels: { app: web, version: v1 }, serviceAccount: web, ports: { http: 8080 } }
  - { name: web-v2, labels: { app: web, version: v2 }, serviceAccount: web, ports: { http: 8080 }, node: node-b }
  - { name: api-v1, namespace: other, labels: { app: api, version: v1 }, serviceAccount: api, ports: { http: 8080 } }
  - { name: ingress, namespace: istio-system, proxy: router, labels: { istio: ingressgateway }, serviceAccount: ingress }
  - { name: grpc-client, proxy: grpc, labels: { app: grpc-client }, serviceAccount: client }
  - { name: grpc-v1, proxy: grpc, labels: { app: grpc, version: v1 }, serviceAccount: grpc, ports: { grpc: 7070 } }
  - { name: grpc-v2, proxy: grpc, labels: { app: grpc, version: v2 }, serviceAccount: grpc, ports: { grpc: 7070 }, node: node-b }
---
apiVersion: v1
kind: Node
metadata: { name: node-a, labels: { topology.kubernetes.io/region: east, topology.kubernetes.io/zone: a } }
---
apiVersion: v1
kind: Node
metadata: { name: node-b, labels: { topology.kubernetes.io/region: east, topology.kubernetes.io/zone: b } }
---
apiVersion: v1
kind: Node
metadata: { name: node-c, labels: { topology.kubernetes.io/region: west, topology.kubernetes.io/zone: c } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: istio }
spec: { controllerName: istio.io/gateway-controller }
---
# The API server makes this one itself, before any other.
apiVersion: v1
kind: Service
metadata: { name: kubernetes, creationTimestamp: "2025-01-01T00:00:00Z", labels: { component: apiserver, provider: kubernetes } }
spec: { clusterIP: 10.96.0.1, ports: [{ name: https, port: 443, targetPort: 6443 }] }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  clusterIP: 10.96.0.10
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: tls, port: 443, targetPort: 8443 }
    - { name: tcp, port: 9000 }
---
apiVersion: v1
kind: Service
metadata: { name: api, namespace: other }
spec: { clusterIP: 10.96.0.11, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: grpc }
spec: { clusterIP: 10.96.0.12, selector: { app: grpc }, ports: [{ name: grpc, port: 7070 }] }
---
apiVersion: v1
kind: Service
metadata: { name: istio-ingressgateway, namespace: istio-system }
spec:
  clusterIP: 10.96.0.13
  selector: { istio: ingressgateway }
  ports:
    - { name: http2, port: 80, targetPort: 8080 }
    - { name: https, port: 443, targetPort: 8443 }
    - { name: tcp, port: 31400 }
