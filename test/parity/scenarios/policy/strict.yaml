# A mode is inherited from the mesh and the namespace, and the oldest policy of a level wins.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: istio-system }
spec: { mtls: { mode: STRICT } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: selective, namespace: istio-system }
spec: { selector: { matchLabels: { app: ztunnel } }, mtls: { mode: PERMISSIVE }, portLevelMtls: { "80": { mode: STRICT } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: other }
spec: { mtls: { mode: DISABLE } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: unset }
spec: { selector: { matchLabels: { app: client } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: older, creationTimestamp: "2020-01-01T00:00:00Z" }
spec: { selector: { matchLabels: { version: v1 } }, mtls: { mode: PERMISSIVE } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: newer, creationTimestamp: "2021-01-01T00:00:00Z" }
spec: { selector: { matchLabels: { version: v1 } }, mtls: { mode: STRICT } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: second }
spec: { selector: { matchLabels: { version: v2 } }, mtls: { mode: STRICT }, portLevelMtls: { "8080": { mode: STRICT } } }
