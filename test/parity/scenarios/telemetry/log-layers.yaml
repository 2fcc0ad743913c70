# The root, a namespace and a workload each change the logs.
proxies: [client, web-v1, web-v2, other/api-v1]
meshConfig:
  extensionProviders:
    - { name: text, envoyFileAccessLog: { path: /dev/stderr, logFormat: { text: "%RESPONSE_CODE%" }, omitEmptyValues: true } }
    - { name: json, envoyFileAccessLog: { logFormat: { labels: { code: "%RESPONSE_CODE%", peer: { ip: "%UPSTREAM_HOST%" } } } } }
    - { name: plain, envoyFileAccessLog: {} }
    - { name: all-json, envoyFileAccessLog: { logFormat: { labels: {} } } }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  accessLogging: [{ providers: [{ name: text }], filter: { expression: response.code >= 500 } }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: all }
spec:
  accessLogging:
    - { providers: [{ name: json }], match: { mode: SERVER }, filter: { expression: response.code >= 400 } }
    - { providers: [{ name: plain }], match: { mode: CLIENT } }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: ignored }
spec:
  accessLogging: [{ providers: [{ name: envoy }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  accessLogging: [{ disabled: true }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  accessLogging: [{ providers: [{ name: json }, { name: text }] }]
