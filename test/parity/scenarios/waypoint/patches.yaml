# What an EnvoyFilter reaches in a waypoint.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ route: [{ destination: { host: api.other.svc.cluster.local } }] }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: waypoint, annotations: { envoyfilter.istio.io/referenced-services: istio-ingressgateway.istio-system.svc.cluster.local } }
spec:
  targetRefs: [{ kind: Gateway, group: gateway.networking.k8s.io, name: waypoint }]
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_INBOUND, listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: INSERT_FIRST
        value: { name: script, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua } }
    - { applyTo: CLUSTER, patch: { operation: MERGE, value: { per_connection_buffer_limit_bytes: 4096 } } }
    - { applyTo: CLUSTER, match: { context: SIDECAR_INBOUND }, patch: { operation: ADD, value: { name: inward, type: STATIC } } }
    - { applyTo: CLUSTER, match: { context: SIDECAR_OUTBOUND }, patch: { operation: ADD, value: { name: outward, type: STATIC } } }
    - { applyTo: VIRTUAL_HOST, patch: { operation: MERGE, value: { include_attempt_count_in_response: true } } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { portNumber: 7070 } }
      patch: { operation: MERGE, value: { route: { timeout: 3s } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: class, namespace: istio-system }
spec:
  targetRefs: [{ kind: GatewayClass, group: gateway.networking.k8s.io, name: istio-waypoint }]
  configPatches: [{ applyTo: LISTENER, match: { context: SIDECAR_INBOUND }, patch: { operation: MERGE, value: { per_connection_buffer_limit_bytes: 8192 } } }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: untargeted }
spec:
  configPatches: [{ applyTo: LISTENER, patch: { operation: MERGE, value: { stat_prefix: never } } }]
