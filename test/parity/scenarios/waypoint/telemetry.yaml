# Logs and metrics for the waypoint, and tracing for one Service.
ambient: true
proxies: [waypoint]
meshConfig:
  extensionProviders: [{ name: spans, opentelemetry: { service: api.other.svc.cluster.local, port: 80 } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: all }
spec:
  targetRefs: [{ kind: Gateway, group: gateway.networking.k8s.io, name: waypoint }]
  accessLogging: [{ providers: [{ name: envoy }] }]
  metrics: [{ providers: [{ name: prometheus }], overrides: [{ match: { metric: REQUEST_SIZE }, disabled: true }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: web }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  tracing: [{ providers: [{ name: spans }], randomSamplingPercentage: 50 }]
