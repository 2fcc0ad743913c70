ambient: true
proxies: [sidecar, istio-system/ingress]
meshConfig:
  extensionProviders: [{ name: spans, opentelemetry: { service: grpc.default.svc.cluster.local, port: 7070 } }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  accessLogging: [{ providers: [{ name: envoy }], filter: { expression: "response.code >= 500" } }]
  tracing: [{ providers: [{ name: spans }], randomSamplingPercentage: 10 }]
