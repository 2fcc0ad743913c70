# Network plugins, on TCP and HTTP chains.
proxies: [web-v1, istio-system/ingress]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: all, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  type: NETWORK
  phase: AUTHN
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: ports, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  type: NETWORK
  match: [{ ports: [{ number: 443 }, { number: 31400 }] }]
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
