# Which namespaces may route a host, and which routes the gateway may see.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: [./own.example.com, other/theirs.example.com, "*/any.example.com"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: own }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: theirs, namespace: other }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - match: [{ uri: { prefix: /api } }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: private, namespace: other }
spec:
  hosts: [any.example.com]
  gateways: [default/edge]
  exportTo: [.]
  http:
    - match: [{ uri: { prefix: /private } }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shared, namespace: other }
spec:
  hosts: [any.example.com]
  gateways: [default/edge]
  exportTo: [istio-system]
  http:
    - match: [{ uri: { prefix: /shared } }]
      route: [{ destination: { host: api.other.svc.cluster.local, port: { number: 80 } } }]
