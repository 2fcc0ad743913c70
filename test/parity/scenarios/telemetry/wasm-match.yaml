# Modes, ports and selectors.
proxies: [client, web-v1, istio-system/ingress]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: server, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  match: [{ mode: SERVER }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: ports, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  match: [{ mode: CLIENT, ports: [{ number: 7070 }] }, { ports: [{ number: 8080 }] }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: service-port, namespace: istio-system }
spec:
  url: oci://registry.corp.test/plugin:1
  match: [{ ports: [{ number: 80 }] }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: web }
spec:
  url: oci://registry.corp.test/plugin:1
  selector: { matchLabels: { app: web } }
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
