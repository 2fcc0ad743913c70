# Everything that ztunnel can test, under `from`, `to` and `when`.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: callers }
spec:
  selector: { matchLabels: { app: web } }
  rules:
    - from:
        - source: { principals: [cluster.local/ns/default/sa/client, "cluster.local/ns/other/*", "*/sa/api"], notNamespaces: [bank] }
        - source: { serviceAccounts: [client, other/api], notServiceAccounts: [other/batch], notIpBlocks: [10.244.9.0/24] }
        - source: { ipBlocks: [10.244.0.7, "fd00::/8"], notPrincipals: ["*"] }
      to: [{ operation: { ports: ["8080", "9090"] } }, { operation: { notPorts: ["22"] } }]
      when:
        - { key: destination.ip, values: [10.244.0.0/16], notValues: [10.244.0.3] }
        - { key: source.namespace, notValues: [bank] }
        - { key: destination.port, values: ["8080"] }
        - { key: source.ip, values: [0.0.0.0/0] }
        - { key: source.principal, values: ["*"] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: outsiders }
spec: { action: DENY, rules: [{ from: [{ source: { notNamespaces: [default, other] } }] }] }
