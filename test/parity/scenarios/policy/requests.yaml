# Tests that only a waypoint can make.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: allow }
spec:
  selector: { matchLabels: { app: web } }
  rules:
    - to: [{ operation: { paths: [/admin] } }]
    - to: [{ operation: { ports: ["8080"], methods: [POST] } }, { operation: { hosts: [web] } }]
    - from: [{ source: { namespaces: [other], notRequestPrincipals: ["*"] } }]
    - from: [{ source: { remoteIpBlocks: [192.0.2.0/24] } }]
    - { to: [{ operation: { ports: ["9090"] } }], when: [{ key: "request.headers[x-user]", values: [root] }] }
    - when: [{ key: connection.sni, values: [web] }]
    - from: [{ source: { namespaces: [default] } }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny }
spec:
  selector: { matchLabels: { app: web } }
  action: DENY
  rules:
    - to: [{ operation: { paths: [/admin] } }]
    - to: [{ operation: { ports: ["8080"], methods: [POST] } }, { operation: { hosts: [web] } }]
    - from: [{ source: { namespaces: [other], notRequestPrincipals: ["*"] } }]
    - from: [{ source: { remoteIpBlocks: [192.0.2.0/24] } }]
    - { to: [{ operation: { ports: ["9090"] } }], when: [{ key: "request.headers[x-user]", values: [root] }] }
    - when: [{ key: connection.sni, values: [web] }]
    - from: [{ source: { namespaces: [default] } }]
