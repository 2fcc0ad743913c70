proxies: [grpc-v1]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: grpc }
spec:
  rules:
    - from: [{ source: { principals: [cluster.local/ns/default/sa/client] } }]
      to: [{ operation: { paths: ["/shop.Till/*"] } }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: strangers }
spec:
  action: DENY
  rules: [{ from: [{ source: { namespaces: [other] } }] }]
