apiVersion: v1
kind: ConfigMap
metadata: { name: istio, namespace: istio-system }
data:
  mesh: |
    defaultConfig:
      proxyHeaders: { server: { value: shop }, preserveHttp1HeaderCase: true }
    extensionProviders:
      - name: text
        envoyFileAccessLog:
          path: access.log
          logFormat: { text: "%REQ_WITHOUT_QUERY(:PATH)% %RESPONSE_CODE% %CEL(response.code / 100)%" }
      - name: json
        envoyFileAccessLog:
          path: access.log
          logFormat: { labels: { request: { path: "%REQ(:PATH)%" }, code: "%RESPONSE_CODE%" } }
      - name: als
        envoyHttpAls: { service: collector.watch.test, port: 4317, additionalRequestHeadersToLog: [x-plan] }
      - name: tcp-als
        envoyTcpAls: { service: collector.watch.test, port: 4317, logName: connections }
      - name: otel-als
        envoyOtelAls: { service: collector.watch.test, port: 4317, logFormat: { text: "plan is %REQ(x-plan)%" } }
      - name: zipkin
        zipkin: { service: collector.watch.test, port: 9411, headers: [{ name: x-key, value: secret }] }
      - name: otel-grpc
        opentelemetry: { service: collector.watch.test, port: 4317, resourceDetectors: { environment: {} } }
      - name: otel-http
        opentelemetry: { service: collector.watch.test, port: 9411, http: { path: /v1/traces } }
      - name: datadog
        datadog: { service: collector.watch.test, port: 9411 }
      - name: skywalking
        skywalking: { service: collector.watch.test, port: 4317 }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: collector, namespace: watch }
spec:
  hosts: [collector.watch.test]
  exportTo: [.]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.9 }]
  ports:
    - { name: http, number: 9411, protocol: HTTP }
    - { name: grpc, number: 4317, protocol: GRPC }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: narrow, namespace: app }
spec:
  egress: [{ hosts: [./*] }]
