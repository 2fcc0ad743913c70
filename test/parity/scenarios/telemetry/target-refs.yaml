# Resources that name a Gateway reach its pods, and no sidecar.
proxies: [client, edge-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: edge }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: edge }]
  accessLogging: [{ providers: [{ name: envoy }] }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: edge }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: edge }]
  url: oci://registry.corp.test/plugin:1
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: edge }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: edge }]
  lua: { inlineCode: "function envoy_on_request(handle) end" }
