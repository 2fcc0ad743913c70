# Metrics that the root disables and a narrower Telemetry brings back.
proxies: [client, web-v1, web-v2, other/api-v1]
meshConfig:
  extensionProviders: [{ name: second, prometheus: {} }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  metrics: [{ overrides: [{ match: { metric: REQUEST_SIZE }, disabled: true }, { disabled: true }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  metrics: [{ overrides: [{ match: { metric: REQUEST_COUNT, mode: SERVER }, disabled: false }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  metrics: [{ providers: [{ name: second }], reportingInterval: 1s }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: all, namespace: other }
spec:
  metrics: [{ overrides: [{ disabled: false }] }]
