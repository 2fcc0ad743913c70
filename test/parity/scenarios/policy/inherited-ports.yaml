# Ports that istiod treats one way for a sidecar and another for ztunnel.
ambient: true
proxies: [istio-system/ztunnel]
known:
  - { reason: ztunnel-strict-ports, at: "* authorizations[default/converted_peer_authentication_first]", istiod: absent }
  - { reason: ztunnel-open-ports, at: "* authorizations[other/converted_peer_authentication_api]", istiod: absent }
  - { reason: ztunnel-open-ports, at: "* addresses[*/default/*-v2].workload.authorizationPolicies*" }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: istio-system }
spec: { mtls: { mode: STRICT } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: first }
spec: { selector: { matchLabels: { version: v1 } }, mtls: { mode: PERMISSIVE }, portLevelMtls: { "8080": { mode: STRICT }, "9090": { mode: STRICT } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: second }
spec: { selector: { matchLabels: { version: v2 } }, portLevelMtls: { "8080": { mode: DISABLE } } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: other }
spec: {}
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: api, namespace: other }
spec: { selector: { matchLabels: { app: api } }, portLevelMtls: { "8080": { mode: PERMISSIVE } } }
