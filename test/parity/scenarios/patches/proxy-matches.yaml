proxies: [{ pod: client, metadata: { TIER: gold } }, { pod: web-v1, metadata: { ISTIO_VERSION: 1.30.4 } }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, proxy: { proxyVersion: '^1\.31.*' }, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: new, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- new" } } }
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, proxy: { proxyVersion: '30\.' }, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: old, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- old" } } }
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, proxy: { metadata: { TIER: gold } }, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: gold, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- gold" } } }
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, proxy: { proxyVersion: '30\.', metadata: { TIER: gold } }, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: both, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- both" } } }
