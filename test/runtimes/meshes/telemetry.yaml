# The CEL and Lua parsers, fractions, and JSON whose keys are sorted.
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: shop, namespace: shop }
spec:
  accessLogging:
    - providers: [{ name: envoy }]
      filter: { expression: "response.code >= 400 || request.path.matches('^/café/[0-9]+')" }
  metrics:
    - providers: [{ name: prometheus }]
      reportingInterval: 1.5s
      overrides: [{ tagOverrides: { é: { value: request.host }, Z: { operation: REMOVE } } }]
  tracing: [{ randomSamplingPercentage: 33.3 }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: check, namespace: shop }
spec:
  url: registry.corp.test/check:1
  phase: AUTHZ
  pluginConfig: { é: "⛵", Z: [0.1, 1e21], "10": null, "9": true }
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: greet, namespace: shop }
spec:
  lua:
    inlineCode: |
      function envoy_on_response(handle) handle:headers():add("x-greeting", "Fermé ⛵") end
