# Every set of the two namespaces counts, in order, and a Sidecar hides nothing.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, labels: { istio.io/use-waypoint: waypoint, istio.io/use-waypoint-namespace: default } }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress: [{ hosts: [./grpc.default.svc.cluster.local] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: first }
spec:
  hosts: [web]
  http: [{ match: [{ uri: { prefix: /first } }], directResponse: { status: 201 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: wild }
spec:
  hosts: ["*.svc.cluster.local"]
  http: [{ match: [{ uri: { prefix: /wild } }], redirect: { uri: /tame } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: stranger, namespace: other }
spec:
  hosts: [web.default.svc.cluster.local]
  http: [{ directResponse: { status: 202 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: other }
spec:
  hosts: [api]
  http: [{ retries: { attempts: 5 }, route: [{ destination: { host: api } }] }]
