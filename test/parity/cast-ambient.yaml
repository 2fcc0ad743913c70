# What a scenario with `ambient: true` has on top of cast.yaml. A pod that replaces another keeps its address.
pods:
  - { name: client, proxy: captured, labels: { app: client }, serviceAccount: client }
  - { name: web-v1, proxy: captured, labels: { app: web, version: v1 }, serviceAccount: web, ports: { http: 8080 } }
  - { name: web-v2, proxy: captured, labels: { app: web, version: v2 }, serviceAccount: web, ports: { http: 8080 }, node: node-b }
  - { name: api-v1, namespace: other, proxy: captured, labels: { app: api, version: v1 }, serviceAccount: api, ports: { http: 8080 } }
  - { name: sidecar, labels: { app: sidecar }, serviceAccount: sidecar, ports: { http: 8080 } }
  - { name: ztunnel, namespace: istio-system, proxy: ztunnel, labels: { app: ztunnel }, serviceAccount: ztunnel }
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: istio-waypoint }
spec: { controllerName: istio.io/mesh-controller }
