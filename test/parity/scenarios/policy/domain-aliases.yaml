# A principal under the mesh's other trust domains.
ambient: true
proxies: [istio-system/ztunnel]
meshConfig: { trustDomainAliases: [old.test] }
known:
  - { reason: ztunnel-domain-aliases, at: "* authorizations[default/callers].groups[* far.test/ns/default/sa/client]", luff: absent }
  - { reason: ztunnel-domain-aliases, at: "* authorizations[default/callers].groups[* old.test/ns/default/sa/client]", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: callers }
spec: { selector: { matchLabels: { app: web } }, rules: [{ from: [{ source: { principals: [cluster.local/ns/default/sa/client, far.test/ns/default/sa/client] } }] }] }
