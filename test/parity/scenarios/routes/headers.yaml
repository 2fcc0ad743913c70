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
      headers: { request: { set: { x-b: b, x-a: "%REQ(x-c)%" }, add: { x-c: c }, remove: [x-d] }, response: { add: { x-e: e }, remove: [server] } }
      route: [{ destination: { host: web }, headers: { request: { set: { host: a.test, x-f: f } } } }]
    - headers: { request: { set: { Host: b.test } } }
      route:
        - { destination: { host: web, subset: v1 }, weight: 1, headers: { request: { set: { host: c.test } }, response: { set: { x-v: "1" } } } }
        - { destination: { host: web, subset: v2 }, weight: 3, headers: { request: { remove: [x-v] } } }
        - { destination: { host: web }, weight: 0 }
