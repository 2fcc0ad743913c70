# MeshConfig's own log, on chains and listeners.
proxies: [web-v1, istio-system/ingress]
meshConfig:
  accessLogFile: /dev/stdout
  accessLogFormat: "%START_TIME% %REQ_WITHOUT_QUERY(:PATH)% %CEL(response.code / 100)%"
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }
    - { port: { number: 31400, name: tcp, protocol: TCP }, hosts: ["*"] }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: edge }
spec:
  hosts: ["*"]
  gateways: [edge]
  http: [{ route: [{ destination: { host: web, port: { number: 80 } } }] }]
  tcp: [{ route: [{ destination: { host: web, port: { number: 9000 } } }] }]
