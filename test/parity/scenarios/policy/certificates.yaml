# Tests of the caller's certificate that istiod makes only for sidecars.
ambient: true
proxies: [istio-system/ztunnel]
known:
  - { reason: ztunnel-certificate-tests, at: "* authorizations[default/accounts].groups[]", luff: absent }
  - { reason: ztunnel-certificate-tests, at: "* authorizations[default/accounts].groups[api other]", istiod: absent }
  - { reason: ztunnel-certificate-tests, at: "* authorizations[default/domains].groups[default]", luff: absent }
  - { reason: ztunnel-certificate-tests, at: "* authorizations[default/domains].groups[cluster.local/ *]", istiod: absent }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: domains }
spec: { selector: { matchLabels: { app: web } }, rules: [{ from: [{ source: { namespaces: [default], trustDomains: [far.test] } }] }] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: accounts }
spec: { selector: { matchLabels: { app: web } }, action: DENY, rules: [{ when: [{ key: source.serviceAccount, values: [other/api] }] }] }
