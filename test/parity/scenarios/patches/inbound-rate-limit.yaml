proxies: [web-v1, client]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  workloadSelector: { labels: { app: web } }
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_INBOUND, listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: INSERT_BEFORE
        value: { name: envoy.filters.http.local_ratelimit, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit, stat_prefix: limited } }
    - applyTo: HTTP_ROUTE
      match: { context: SIDECAR_INBOUND, routeConfiguration: { vhost: { name: "inbound|http|80", route: { action: ANY } } } }
      patch:
        operation: MERGE
        value: { typed_per_filter_config: { envoy.filters.http.local_ratelimit: { "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit, stat_prefix: limited, token_bucket: { max_tokens: 4, fill_interval: 60s } } } }
    - applyTo: VIRTUAL_HOST
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-inbound, value: "1" } }] }
