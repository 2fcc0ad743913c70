# A namespace disables mutual TLS. One workload in it demands it, and one permits it.
proxies: [other/api-v1, web-v1]
known:
  - { reason: workload-peer-mode, at: "* clusters[*.default.svc.cluster.local].transportSocketMatches", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default }
spec:
  mtls: { mode: DISABLE }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: strict }
spec:
  selector: { matchLabels: { app: web, version: v1 } }
  mtls: { mode: STRICT }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: permissive }
spec:
  selector: { matchLabels: { app: web, version: v2 } }
  mtls: { mode: PERMISSIVE }
