# Over gRPC and HTTP, with detectors and OpenTelemetry's names for services.
proxies: [client, web-v1, web-v2]
meshConfig:
  extensionProviders:
    - { name: plain, opentelemetry: { service: collector.watch.svc.cluster.local, port: 4317 } }
    - name: grpc
      opentelemetry:
        service: collector.watch.svc.cluster.local
        port: 4317
        maxTagLength: 30
        grpc: { timeout: 3s, initialMetadata: [{ name: x-key, value: one }] }
        resourceDetectors: { environment: {}, dynatrace: {} }
    - name: http
      opentelemetry:
        service: collector.watch.svc.cluster.local
        port: 9411
        http: { path: v1/traces, timeout: 4s, headers: [{ name: x-key, value: two }] }
        serviceAttributeEnrichment: OTEL_SEMANTIC_CONVENTIONS
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: client }
spec:
  selector: { matchLabels: { app: client } }
  tracing: [{ providers: [{ name: plain }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  tracing: [{ providers: [{ name: grpc }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  tracing: [{ providers: [{ name: http }] }]
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
