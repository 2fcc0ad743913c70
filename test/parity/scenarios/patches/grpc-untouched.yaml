proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: CLUSTER
      patch:
        operation: MERGE
        value: { connect_timeout: 7s }
    - applyTo: HTTP_ROUTE
      patch:
        operation: INSERT_FIRST
        value: { name: first, match: { prefix: /first }, direct_response: { status: 204 } }
    - applyTo: HTTP_FILTER
      patch:
        operation: INSERT_FIRST
        value: { name: lua, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- lua" } } }
