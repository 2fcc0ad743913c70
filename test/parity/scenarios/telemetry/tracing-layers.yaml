# Each setting is inherited until a narrower Telemetry gives it.
proxies: [client, web-v1, web-v2, other/api-v1]
meshConfig:
  defaultProviders: { tracing: [zipkin] }
  defaultConfig: { tracing: { sampling: 7, maxPathTagLength: 50, customTags: { zone: { literal: { value: a } } } } }
  extensionProviders: [{ name: zipkin, zipkin: { service: collector.watch.svc.cluster.local, port: 9411 } }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: all }
spec:
  tracing: [{ randomSamplingPercentage: 0, useRequestIdForTraceSampling: false, customTags: { a: { literal: { value: a } } } }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  tracing: [{ match: { mode: CLIENT }, disableSpanReporting: true }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  tracing: [{ enableIstioTags: false, disableContextPropagation: true, customTags: { b: { literal: { value: b } } } }]
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
