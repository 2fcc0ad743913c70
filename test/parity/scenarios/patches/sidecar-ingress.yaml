proxies: [web-v1]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web, namespace: default }
spec:
  workloadSelector: { labels: { app: web } }
  ingress: [{ port: { number: 8080, name: http, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8081" }]
  egress: [{ hosts: [./*] }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: CLUSTER
      match: { context: SIDECAR_INBOUND, cluster: { portNumber: 8080 } }
      patch:
        operation: MERGE
        value: { connect_timeout: 7s }
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_INBOUND, listener: { portNumber: 8080, filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: INSERT_FIRST
        value: { name: inbound, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- inbound" } } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { portNumber: 8080 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-inbound, value: "1" } }] }
