# A route to an ExternalName Service.
ambient: true
proxies: [waypoint]
known:
  - { reason: waypoint-missing-clusters, at: "*[outbound|80||api.other.svc.cluster.local]", istiod: absent }
  - { reason: waypoint-missing-clusters, at: "*.routes[0].route.cluster", istiod: "outbound|80||alias.default.svc.cluster.local" }
  - { reason: waypoint-missing-clusters, at: "*.routes[0].decorator.operation" }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: v1
kind: Service
metadata: { name: alias }
spec:
  type: ExternalName
  externalName: api.other.svc.cluster.local
  ports: [{ name: http, port: 80 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ route: [{ destination: { host: alias } }] }]
