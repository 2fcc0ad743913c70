proxies: [istio-system/ingress]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  rules: [{ host: web.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: door }
spec:
  selector: { istio: ingressgateway }
  servers: [{ port: { name: http, number: 80, protocol: HTTP }, hosts: ["*.corp.test"] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: door }
spec:
  hosts: [web.corp.test, door.corp.test]
  gateways: [door]
  http: [{ match: [{ uri: { prefix: /api } }], route: [{ destination: { host: api.other.svc.cluster.local } }] }]
