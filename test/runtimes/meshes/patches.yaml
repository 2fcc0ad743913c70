apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: till, namespace: shop }
spec:
  workloadSelector: { labels: { app: till } }
  configPatches:
    - applyTo: CLUSTER
      match: { cluster: { service: till.shop.svc.cluster.local } }
      patch: { operation: MERGE, value: { connectTimeout: 1m0.007s, preconnect_policy: { per_upstream_preconnect_ratio: 1.1 } } }
    - applyTo: HTTP_FILTER
      match: { listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: ADD
        filterClass: AUTHZ
        value:
          name: lua
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            default_source_code: { inline_string: "-- Fermé ⛵ 𝄞" }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { route: { action: ROUTE } } } }
      patch:
        operation: MERGE
        value:
          typed_per_filter_config:
            guard: { "@type": type.googleapis.com/acme.guard.v1.Guard, "10": 1e21, "9": [0.1, null, é] }
    - applyTo: VIRTUAL_HOST
      patch: { operation: ADD, value: { name: again, domains: [TILL] } }
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: buffer
          typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer, max_request_bytes: "4096" }
