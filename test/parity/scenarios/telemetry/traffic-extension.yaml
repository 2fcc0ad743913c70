# Lua and Wasm, in order with a WasmPlugin.
proxies: [web-v1, istio-system/ingress]
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: lua, namespace: istio-system }
spec:
  phase: AUTHN
  priority: 1
  lua:
    inlineCode: |
      function envoy_on_response(handle) handle:headers():add("x-lua", "yes") end
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: wasm }
spec:
  phase: AUTHN
  match: [{ mode: SERVER }]
  wasm: { url: "oci://registry.corp.test/plugin:1", pluginConfig: { a: b } }
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: network }
spec:
  wasm: { url: "file:///opt/plugin.wasm", type: NETWORK }
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: wasm }
spec:
  url: oci://registry.corp.test/plugin:1
  phase: AUTHN
  priority: 2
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
