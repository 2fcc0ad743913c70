proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ uri: { exact: /a } }], directResponse: { status: 200, body: { string: open } }, headers: { response: { set: { content-type: text/plain } } } }
    - { match: [{ uri: { exact: /b } }], directResponse: { status: 200, body: { bytes: AAE= } } }
    - { directResponse: { status: 503 } }
