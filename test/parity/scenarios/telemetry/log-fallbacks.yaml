# Where no provider is chosen or usable, MeshConfig's log applies.
proxies: [client, web-v1, web-v2, other/api-v1]
meshConfig:
  accessLogFile: /dev/stderr
  defaultProviders: { accessLogging: [envoy] }
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: client }
spec:
  selector: { matchLabels: { app: client } }
  accessLogging: [{ providers: [{ name: absent }] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v1 }
spec:
  selector: { matchLabels: { version: v1 } }
  accessLogging: [{ match: { mode: SERVER }, disabled: true }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: v2 }
spec:
  selector: { matchLabels: { version: v2 } }
  accessLogging: [{ filter: { expression: "false" } }]
