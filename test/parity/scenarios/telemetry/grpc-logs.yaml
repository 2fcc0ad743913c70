# Envoy's and OpenTelemetry's log services.
proxies: [web-v1, istio-system/ingress]
meshConfig:
  defaultProviders: { accessLogging: [http, tcp, otel, otel-plain] }
  extensionProviders:
    - name: http
      envoyHttpAls:
        service: collector.watch.svc.cluster.local
        port: 4317
        logName: requests
        filterStateObjectsToLog: [plan]
        additionalRequestHeadersToLog: [x-a]
        additionalResponseHeadersToLog: [x-b]
        additionalResponseTrailersToLog: [x-c]
    - { name: tcp, envoyTcpAls: { service: watch/collector.watch.svc.cluster.local, port: 4317 } }
    - name: otel
      envoyOtelAls:
        service: collector.watch.svc.cluster.local
        port: 4317
        logFormat: { text: "%RESPONSE_CODE%", labels: { path: "%REQ_WITHOUT_QUERY(:PATH)%", mesh: one } }
    - { name: otel-plain, envoyOtelAls: { service: collector.watch.svc.cluster.local, port: 4317, logName: plain } }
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
