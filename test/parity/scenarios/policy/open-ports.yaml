# Ports that differ from their workload, in a strict namespace.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default }
spec: { mtls: { mode: STRICT } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: first }
spec: { selector: { matchLabels: { version: v1 } }, portLevelMtls: { "8080": { mode: PERMISSIVE }, "9090": { mode: STRICT } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: second }
spec: { selector: { matchLabels: { version: v2 } }, mtls: { mode: STRICT }, portLevelMtls: { "8080": { mode: PERMISSIVE } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: client }
spec: { selector: { matchLabels: { app: client } }, mtls: { mode: PERMISSIVE }, portLevelMtls: { "8080": { mode: STRICT } } }
