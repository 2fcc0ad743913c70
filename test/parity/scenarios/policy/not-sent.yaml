# Policies that ztunnel never hears of.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: audit }
spec: { selector: { matchLabels: { app: web } }, action: AUDIT, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: custom }
spec: { selector: { matchLabels: { app: web } }, action: CUSTOM, provider: { name: guard }, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: trial, annotations: { istio.io/dry-run: "true" } }
spec: { selector: { matchLabels: { app: web } }, action: DENY, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: no-trial, annotations: { istio.io/dry-run: "false" } }
spec: { selector: { matchLabels: { app: web } }, action: DENY, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: targeted }
spec: { targetRefs: [{ group: "", kind: Service, name: web }], action: DENY, rules: [{}] }
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: tokens }
spec: { selector: { matchLabels: { app: web } } }
