# A selector with no labels. A bare one reaches the sidecar, and no workload of the ztunnel.
ambient: true
proxies: [istio-system/ztunnel, sidecar]
known:
  - { reason: ztunnel-empty-selector, at: "* addresses[*].workload.authorizationPolicies[istio-system/istio_converted_static_strict]", istiod: absent }
  - { reason: ztunnel-empty-selector, at: "* addresses[*/other/api-v1].workload.authorizationPolicies", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: bare }
spec: { selector: {}, action: DENY, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: unlabelled }
spec: { selector: { matchLabels: {} }, action: DENY, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: istio-system }
spec: { selector: {}, mtls: { mode: STRICT } }
