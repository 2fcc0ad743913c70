# Ports that differ from their workload, in a permissive mesh.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: first }
spec: { selector: { matchLabels: { version: v1 } }, mtls: { mode: PERMISSIVE }, portLevelMtls: { "8080": { mode: STRICT }, "9090": { mode: STRICT }, "7070": { mode: DISABLE } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: second }
spec: { selector: { matchLabels: { version: v2 } }, mtls: { mode: STRICT }, portLevelMtls: { "8080": { mode: PERMISSIVE }, "9090": { mode: DISABLE }, "7070": { mode: UNSET } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: client }
spec: { selector: { matchLabels: { app: client } }, portLevelMtls: { "8080": { mode: STRICT } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: api, namespace: other }
spec: { selector: { matchLabels: { app: api } }, mtls: { mode: DISABLE }, portLevelMtls: { "8080": { mode: PERMISSIVE } } }
