# A route for a wildcard leads out of the waypoint.
ambient: true
proxies: [waypoint]
known:
  - { reason: waypoint-missing-clusters, at: "*[outbound|80||api.other.svc.cluster.local]", istiod: absent }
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
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: wild }
spec:
  hosts: ["*.default.svc.cluster.local"]
  http: [{ route: [{ destination: { host: api.other.svc.cluster.local } }] }]
