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
    - name: paths
      match:
        - { name: exact, uri: { exact: /a }, statPrefix: a }
        - { uri: { prefix: /b }, ignoreUriCase: true }
        - { uri: { regex: "/c/[0-9]+" } }
      route: [{ destination: { host: web, subset: v2 } }]
    - match:
        - { method: { exact: GET }, scheme: { exact: http }, authority: { prefix: web. } }
        - { headers: { x-a: { exact: "1" }, x-b: { regex: "b.*" }, x-c: {} } }
        - { withoutHeaders: { x-a: { prefix: a }, x-b: {} } }
        - { queryParams: { a: { exact: "1" }, b: {}, c: { regex: "[0-9]" }, d: { prefix: x } } }
      route: [{ destination: { host: web, subset: v2 } }]
    - match: [{ port: 80 }]
      route: [{ destination: { host: web, subset: v1 } }]
