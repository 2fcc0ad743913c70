# Servers on one port and different addresses.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 9000, name: local, protocol: HTTP }
      hosts: ["*"]
      bind: 127.0.0.1
    - port: { number: 9000, name: tcp, protocol: TCP }
      hosts: ["*"]
      bind: 10.244.0.5
    - port: { number: 9443, name: https, protocol: HTTPS }
      hosts: ["*"]
      bind: 127.0.0.1
      tls: { mode: SIMPLE, credentialName: shop }
    - port: { number: 0, name: socket, protocol: HTTP }
      hosts: ["*"]
      bind: unix:///var/run/edge.sock
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
  tcp:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
