# Each source of a module, and every field of its VM.
proxies: [web-v1]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: image }
spec:
  url: registry.corp.test/team/plugin:1
  imagePullPolicy: Always
  imagePullSecret: absent
  pluginName: main
  pluginConfig: { realm: shop, limits: { burst: 5, paths: [/a, /b] } }
  failStrategy: FAIL_OPEN
  vmConfig: { env: [{ name: PLAN, value: gold }, { name: POD_NAME, valueFrom: HOST }] }
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: download }
spec:
  url: https://files.corp.test/plugin.wasm
  sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  failStrategy: FAIL_RELOAD
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: file }
spec:
  url: file:///opt/plugin.wasm
