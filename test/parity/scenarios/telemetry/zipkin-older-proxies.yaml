# Older releases lack some of Envoy's tracing fields.
proxies:
  - { pod: web-v1, metadata: { ISTIO_VERSION: 1.27.0 } }
  - { pod: web-v2, metadata: { ISTIO_VERSION: 1.28.0 } }
  - { pod: client, metadata: { ISTIO_VERSION: 1.29.2 } }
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
      disableContextPropagation: true
      customTags: { protocol: { formatter: { value: "%PROTOCOL%" } } }
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
