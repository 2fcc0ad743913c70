# Overrides for all metrics, a standard one and a custom one, by side.
proxies: [web-v1, istio-system/ingress]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  metrics:
    - reportingInterval: 10s
      overrides:
        - tagOverrides: { host: { value: request.host }, source_cluster: { operation: REMOVE } }
        - match: { metric: REQUEST_COUNT, mode: SERVER }
          tagOverrides: { host: { operation: REMOVE }, method: { operation: UPSERT, value: request.method } }
        - { match: { metric: REQUEST_SIZE, mode: CLIENT }, disabled: true }
        - { match: { customMetric: orders }, tagOverrides: { plan: { value: "request.headers['x-plan']" } } }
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
