# Plugins in each phase, for the waypoint and for Services of two namespaces.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, labels: { istio.io/use-waypoint: waypoint, istio.io/use-waypoint-namespace: default } }
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: all }
spec:
  targetRefs: [{ kind: Gateway, group: gateway.networking.k8s.io, name: waypoint }]
  url: oci://registry.corp.test/plugin:1
  phase: AUTHN
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: api, namespace: other }
spec:
  targetRefs: [{ kind: Service, group: "", name: api }]
  url: oci://registry.corp.test/plugin:1
  phase: STATS
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: bytes }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  url: oci://registry.corp.test/plugin:1
  type: NETWORK
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: port }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  url: oci://registry.corp.test/plugin:1
  match: [{ ports: [{ number: 80 }] }]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: untargeted }
spec:
  url: oci://registry.corp.test/plugin:1
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: { name: script }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  phase: AUTHZ
  lua: { inlineCode: "function envoy_on_request(handle) end" }
