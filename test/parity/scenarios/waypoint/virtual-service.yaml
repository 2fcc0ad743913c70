# Subsets, a mirror, another namespace, and sources that a waypoint cannot tell apart.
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
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - match: [{ sourceLabels: { gateway.networking.k8s.io/gateway-name: waypoint } }, { uri: { prefix: /api } }]
      rewrite: { uri: / }
      route: [{ destination: { host: api.other.svc.cluster.local } }]
    - match: [{ uri: { exact: /gone } }]
      route: [{ destination: { host: gone.corp.test } }]
    - match: [{ uri: { exact: /raw } }]
      route: [{ destination: { host: web, port: { number: 9000 } } }]
    - match: [{ headers: { x-fault: { exact: "yes" } } }]
      fault: { abort: { httpStatus: 418, percentage: { value: 100 } } }
      route: [{ destination: { host: grpc } }]
    - timeout: 2s
      mirror: { host: web, subset: v2 }
      route:
        - { destination: { host: web, subset: v1 }, weight: 90 }
        - { destination: { host: web, subset: v2 }, weight: 10 }
