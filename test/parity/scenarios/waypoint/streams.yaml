# TCP and TLS routes of a VirtualService.
ambient: true
proxies: [waypoint]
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
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { connectionPool: { tcp: { idleTimeout: 7s, maxConnectionDuration: 60s } } }
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web.default.svc.cluster.local]
  tls:
    - match: [{ port: 443, sniHosts: [web.default.svc.cluster.local] }]
      route: [{ destination: { host: web.default.svc.cluster.local, subset: v2 } }]
  tcp:
    - match: [{ sourceNamespace: default }]
      route: [{ destination: { host: grpc } }]
    - route:
        - { destination: { host: web.default.svc.cluster.local, subset: v1 }, weight: 3 }
        - { destination: { host: api.other.svc.cluster.local }, weight: 1 }
