proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: LISTENER
      patch:
        operation: ADD
        value: { name: anywhere, address: { socket_address: { address: 127.0.0.1, port_value: 7001 } }, filter_chains: [{ filters: [{ name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }] }] }
    - applyTo: LISTENER
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: ADD
        value: { name: inbound, address: { socket_address: { address: 127.0.0.1, port_value: 7002 } }, filter_chains: [{ filters: [{ name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }] }] }
    - applyTo: LISTENER
      match: { context: GATEWAY }
      patch:
        operation: ADD
        value: { name: gateway, address: { socket_address: { address: 127.0.0.1, port_value: 7003 } }, filter_chains: [{ filters: [{ name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }] }] }
    - applyTo: LISTENER
      patch:
        operation: MERGE
        value: { per_connection_buffer_limit_bytes: 4096, socket_options: [{ level: 1, name: 9, int_value: 1 }] }
    - applyTo: LISTENER
      match: { listener: { portNumber: 9000 } }
      patch: { operation: REMOVE }
    - applyTo: LISTENER
      match: { listener: { portNumber: 15006 } }
      patch:
        operation: MERGE_AND_REPLACE_LIST
        value: { socket_options: [{ level: 6, name: 4, int_value: 30 }] }
