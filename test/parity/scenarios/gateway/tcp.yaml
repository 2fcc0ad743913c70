# The first route for the port wins. TLS may be ended first.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 31400, name: tcp, protocol: TCP }
      hosts: ["*"]
    - port: { number: 27017, name: mongo, protocol: MONGO }
      hosts: ["*"]
    - port: { number: 443, name: tls, protocol: TLS }
      hosts: [db.example.com]
      tls: { mode: SIMPLE, credentialName: db }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*"]
  gateways: [default/edge]
  tcp:
    - match: [{ port: 31400 }]
      route:
        - { destination: { host: web, port: { number: 9000 } }, weight: 80 }
        - { destination: { host: api.other.svc.cluster.local }, weight: 20 }
    - match: [{ sourceLabels: { app: client } }]
      route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
