# Each format of a file provider. Only the built-in one takes MeshConfig's.
proxies: [web-v1]
meshConfig:
  accessLogFormat: "%DURATION%"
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
  accessLogging:
    - providers: [{ name: envoy }, { name: text }, { name: json }, { name: plain }, { name: all-json }]
