# Every field of the provider, with each kind of tag.
proxies: [web-v1, istio-system/ingress]
meshConfig:
  extensionProviders:
    - name: zipkin
      zipkin:
        service: collector.watch.svc.cluster.local
        port: 9411
        maxTagLength: 100
        enable64bitTraceId: true
        path: /spans
        traceContextOption: USE_B3_WITH_W3C_PROPAGATION
        timeout: 2s
        headers: [{ name: x-key, value: one }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  tracing:
    - providers: [{ name: zipkin }]
      randomSamplingPercentage: 12.5
      customTags:
        team: { literal: { value: shop } }
        pod: { environment: { name: POD_NAME, defaultValue: none } }
        plan: { header: { name: x-plan, defaultValue: free } }
        protocol: { formatter: { value: "%PROTOCOL%" } }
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
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
