# ztunnel takes a wildcard at one end of a name, and any other as text.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: names }
spec: { action: DENY, rules: [{ from: [{ source: { namespaces: ["*", "te*", "*st", "t*t", "*es*"], notPrincipals: ["cluster.local/ns/*/sa/api"] } }] }] }
