proxies: [client, other/api-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: a, namespace: default, creationTimestamp: "2026-01-01T00:00:00Z" }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: a, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- a" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: b, namespace: default, creationTimestamp: "2026-01-01T00:00:00Z" }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: b, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- b" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: old, namespace: default, creationTimestamp: "2025-01-01T00:00:00Z" }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: old, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- old" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: root, namespace: istio-system, creationTimestamp: "2026-01-01T00:00:00Z" }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: root, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- root" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: early, namespace: default }
spec:
  priority: -1
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: early, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- early" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: late, namespace: istio-system }
spec:
  priority: 1
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: late, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- late" } } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: api, namespace: istio-system }
spec:
  workloadSelector: { labels: { app: api } }
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_OUTBOUND, listener: { portNumber: 80 } }
      patch:
        operation: INSERT_FIRST
        value: { name: api, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- api" } } }
