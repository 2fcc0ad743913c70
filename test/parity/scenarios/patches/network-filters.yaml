proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { filter: { name: envoy.filters.network.tcp_proxy } } } }
      patch:
        operation: INSERT_BEFORE
        value: { name: before, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: before, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: INSERT_FIRST
        value: { name: first, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: first, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { portNumber: 9000, filterChain: { filter: { name: envoy.filters.network.tcp_proxy } } } }
      patch:
        operation: REPLACE
        value: { name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { filter: { name: envoy.filters.network.tcp_proxy } } } }
      patch:
        operation: MERGE
        value: { typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy, idle_timeout: 10s } }
    - applyTo: NETWORK_FILTER
      match: { listener: { portNumber: 443, filterChain: { filter: { name: before } } } }
      patch:
        operation: INSERT_AFTER
        value: { name: after, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: after, max_connections: 9 } }
