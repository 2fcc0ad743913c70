# The sampler, by the exporter's address and by its own.
proxies: [web-v1, web-v2]
meshConfig:
  extensionProviders:
    - name: same
      opentelemetry:
        service: collector.watch.svc.cluster.local
        port: 9411
        http: { path: /api/v2/otlp/v1/traces, timeout: 10s, headers: [{ name: authorization, value: Api-Token one }] }
        dynatraceSampler: { tenant: abc, clusterId: -12, rootSpansPerMinute: 100 }
    - name: apart
      opentelemetry:
        service: collector.watch.svc.cluster.local
        port: 4317
        dynatraceSampler:
          tenant: abc
          clusterId: 3
          httpService: { service: api.other.svc.cluster.local, port: 80, http: { path: /sampling, timeout: 1s } }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  tracing: [{ providers: [{ name: same }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  tracing: [{ providers: [{ name: apart }] }]
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
