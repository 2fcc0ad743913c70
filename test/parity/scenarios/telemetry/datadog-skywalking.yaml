# The other tracers, and providers that cannot trace.
proxies: [client, web-v1, web-v2, other/api-v1]
meshConfig:
  extensionProviders:
    - { name: datadog, datadog: { service: collector.watch.svc.cluster.local, port: 9411, maxTagLength: 20 } }
    - { name: skywalking, skywalking: { service: collector.watch.svc.cluster.local, port: 4317 } }
    - { name: lost, zipkin: { service: lost.watch.svc.cluster.local, port: 9411 } }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  tracing: [{ providers: [{ name: datadog }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  tracing: [{ providers: [{ name: SkyWalking }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: client }
spec:
  selector: { matchLabels: { app: client } }
  tracing: [{ providers: [{ name: lost }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: api, namespace: other }
spec:
  selector: { matchLabels: { app: api } }
  tracing: [{ providers: [{ name: prometheus }] }]
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
