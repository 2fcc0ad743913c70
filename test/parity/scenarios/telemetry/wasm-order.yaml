# Phases around the security filters, then priority, then the namespace before the root.
proxies: [web-v1, istio-system/ingress]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: last }
spec:
  url: oci://registry.corp.test/plugin:1
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: stats }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: STATS
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: root, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHZ
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: local }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHZ
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: urgent, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHZ
  priority: 10
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: negative }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHZ
  priority: -5
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: authn }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHN
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny, namespace: istio-system }
spec:
  action: DENY
  rules: [{ to: [{ operation: { ports: ["1"] } }] }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }
    - { port: { number: 31400, name: tcp, protocol: TCP }, hosts: ["*"] }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: edge }
spec:
  hosts: ["*"]
  gateways: [edge]
  http: [{ route: [{ destination: { host: web, port: { number: 80 } } }] }]
  tcp: [{ route: [{ destination: { host: web, port: { number: 9000 } } }] }]
