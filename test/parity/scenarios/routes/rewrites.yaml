proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ uri: { prefix: /a/ } }], rewrite: { uri: / }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /b } }], rewrite: { uri: /c, authority: b.test }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { prefix: /d } }], rewrite: { uriRegexRewrite: { match: "^/d/(.*)$", rewrite: '/e/\1' } }, route: [{ destination: { host: web, subset: v1 } }] }
    - { rewrite: { authority: c.test }, route: [{ destination: { host: web, subset: v2 } }] }
