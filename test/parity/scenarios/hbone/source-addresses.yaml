ambient: true
proxies: [sidecar]
known:
  - { reason: tunnelled-source-address, at: "* listeners[main_internal]*.directRemoteIp", luff: absent }
  - { reason: tunnelled-source-address, at: "* listeners[main_internal]*.filterState", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny }
spec:
  action: DENY
  rules: [{ from: [{ source: { ipBlocks: [10.244.0.1] } }, { source: { remoteIpBlocks: [192.0.2.0/24] } }] }]
