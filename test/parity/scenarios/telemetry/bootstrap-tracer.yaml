# A tracer in ProxyConfig, which pilot-agent writes into the bootstrap.
proxies:
  - web-v1
  - { pod: web-v2, config: { tracing: { sampling: 100, enableIstioTags: false } } }
  - istio-system/ingress
meshConfig:
  defaultConfig:
    tracing:
      zipkin: { address: "zipkin.watch:9411" }
      sampling: 20
      maxPathTagLength: 80
      customTags: { plan: { header: { name: x-plan } }, node: { environment: { name: NODE } } }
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
