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
metadata: { name: root }
spec:
  hosts: [web]
  http:
    - name: shop
      match: [{ name: outer, uri: { prefix: /shop }, headers: { x-a: { prefix: a } } }, { uri: { prefix: /store } }]
      delegate: { name: shop }
      timeout: 3s
      retries: { attempts: 5 }
      rewrite: { authority: shop.test }
      headers: { request: { set: { x-root: "1" } } }
      mirror: { host: web, subset: v2 }
    - { match: [{ uri: { prefix: /missing } }], delegate: { name: missing } }
    - { match: [{ uri: { prefix: /hidden } }], delegate: { name: hidden, namespace: other } }
    - { delegate: { name: rest, namespace: other } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  http:
    - { name: cart, match: [{ name: inner, uri: { prefix: /shop/cart }, headers: { x-a: { exact: ab }, x-b: { exact: b } } }], timeout: 1s, route: [{ destination: { host: web, subset: v1 } }] }
    - { name: outside, match: [{ uri: { prefix: /bank } }], route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ method: { exact: POST } }], rewrite: { uri: /new }, route: [{ destination: { host: web, subset: v2 } }] }
    - { redirect: { uri: /shop/cart } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: hidden, namespace: other }
spec:
  exportTo: ["."]
  http: [{ route: [{ destination: { host: api } }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: rest, namespace: other }
spec:
  http: [{ match: [{ uri: { exact: /api } }], route: [{ destination: { host: api } }] }]
