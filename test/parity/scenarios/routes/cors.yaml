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
    - match: [{ uri: { exact: /a } }]
      corsPolicy:
        allowOrigins: [{ exact: "https://a.test" }, { prefix: "https://b." }, { regex: "https://.*" }]
        allowMethods: [GET, POST]
        allowHeaders: [x-a, x-b]
        exposeHeaders: [x-c]
        maxAge: 24h
        allowCredentials: true
        unmatchedPreflights: IGNORE
      route: [{ destination: { host: web, subset: v1 } }]
    - { corsPolicy: { allowOrigin: ["*"] }, route: [{ destination: { host: web, subset: v2 } }] }
