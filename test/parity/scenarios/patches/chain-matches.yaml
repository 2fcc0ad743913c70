proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: NETWORK_FILTER
      match: { listener: { portNumber: 8080 } }
      patch:
        operation: INSERT_FIRST
        value: { name: port, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: port, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { destinationPort: 9000 } } }
      patch:
        operation: INSERT_FIRST
        value: { name: destination, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: destination, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { transportProtocol: tls } } }
      patch:
        operation: INSERT_FIRST
        value: { name: tls, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: tls, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { applicationProtocols: "http/1.1,h2c" } } }
      patch:
        operation: INSERT_FIRST
        value: { name: alpn, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: alpn, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { name: PassthroughFilterChain } } }
      patch:
        operation: INSERT_FIRST
        value: { name: named, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: named, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { name: virtualOutbound } }
      patch:
        operation: INSERT_FIRST
        value: { name: listener, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: listener, max_connections: 9 } }
    - applyTo: NETWORK_FILTER
      match: { listener: { portNumber: 15001 } }
      patch:
        operation: INSERT_FIRST
        value: { name: outbound-port, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit, stat_prefix: outbound-port, max_connections: 9 } }
