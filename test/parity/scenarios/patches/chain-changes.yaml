proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: FILTER_CHAIN
      match: { listener: { portNumber: 8080, filterChain: { transportProtocol: tls } } }
      patch:
        operation: MERGE
        value: { name: ignored, transport_socket: { name: envoy.transport_sockets.tls, typed_config: { "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext, common_tls_context: { tls_params: { ecdh_curves: [P-256] } } } } }
    - applyTo: FILTER_CHAIN
      match: { context: SIDECAR_OUTBOUND }
      patch:
        operation: MERGE
        value: { transport_socket_connect_timeout: 3s }
    - applyTo: FILTER_CHAIN
      match: { listener: { filterChain: { name: PassthroughFilterChain } } }
      patch: { operation: REMOVE }
    - applyTo: FILTER_CHAIN
      match: { listener: { name: virtualInbound } }
      patch:
        operation: INSERT_FIRST
        value: { name: added, filter_chain_match: { destination_port: 7 }, filters: [{ name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }] }
