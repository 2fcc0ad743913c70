# The edge profile is for gateways. A setting that is written holds for all.
proxies: [web-v1, istio-system/ingress]
meshConfig:
  defaultConfig:
    connectionSettings:
      profile: EDGE
      httpMaxConnectionDuration: 600s
      httpDrainTimeout: 2s
      httpMaxStreamDuration: 30s
      httpRequestTimeout: 20s
      http2InitialStreamWindowSize: 100000
      httpHeadersWithUnderscoresAction: HEADERS_WITH_UNDERSCORES_DROP_HEADER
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
