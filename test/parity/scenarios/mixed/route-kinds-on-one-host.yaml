# A migration under way: one host has an HTTPRoute and a VirtualService, at a gateway and in the mesh.
proxies: [front-istio, client, other/api-v1]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP, hostname: "*.corp.test" }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: older }
spec:
  selector: { gateway.networking.k8s.io/gateway-name: front }
  servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: [shop.corp.test] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: shop }
spec:
  parentRefs: [{ name: front }, { group: "", kind: Service, name: web, port: 80 }]
  hostnames: [shop.corp.test]
  rules:
    - { matches: [{ path: { value: /new } }], backendRefs: [{ name: web, port: 80 }] }
    - { backendRefs: [{ name: grpc, port: 7070 }] }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  hosts: [shop.corp.test, web]
  gateways: [older, mesh]
  http:
    - match: [{ uri: { prefix: /old } }]
      route: [{ destination: { host: web, subset: v1, port: { number: 80 } } }]
    - route: [{ destination: { host: api.other.svc.cluster.local } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { loadBalancer: { consistentHash: { httpHeaderName: x-user } } }
  subsets: [{ name: v1, labels: { version: v1 } }]
