proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ uri: { prefix: /a } }], redirect: { uri: /b, authority: b.test, redirectCode: 302 } }
    - { match: [{ uri: { prefix: /b } }], redirect: { scheme: https, derivePort: FROM_REQUEST_PORT, redirectCode: 308 } }
    - { match: [{ uri: { prefix: /c } }], redirect: { scheme: https, port: 443, redirectCode: 307 } }
    - { match: [{ uri: { prefix: /d } }], redirect: { prefixRewrite: /e, port: 8080, redirectCode: 303 } }
    - { redirect: { uri: /, derivePort: FROM_PROTOCOL_DEFAULT } }
