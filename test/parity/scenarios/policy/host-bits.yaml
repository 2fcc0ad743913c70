# A block written with an address inside it.
ambient: true
proxies: [istio-system/ztunnel]
known:
  - { reason: ztunnel-host-bits, at: "* authorizations[default/near].groups[10.244.0.9 24]", luff: absent }
  - { reason: ztunnel-host-bits, at: "* authorizations[default/near].groups[10.244.0.0 24]", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: near }
spec: { rules: [{ from: [{ source: { ipBlocks: [10.244.0.9/24] } }] }] }
