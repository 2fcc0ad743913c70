proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: LISTENER_FILTER
      match: { context: SIDECAR_INBOUND, listener: { listenerFilter: envoy.filters.listener.tls_inspector } }
      patch:
        operation: INSERT_BEFORE
        value: { name: envoy.filters.listener.proxy_protocol, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol } }
    - applyTo: LISTENER_FILTER
      match: { context: SIDECAR_INBOUND, listener: { listenerFilter: envoy.filters.listener.http_inspector } }
      patch: { operation: REMOVE }
    - applyTo: LISTENER_FILTER
      match: { listener: { name: 10.96.0.10_9000 } }
      patch:
        operation: ADD
        value: { name: envoy.filters.listener.proxy_protocol, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol } }
    - applyTo: LISTENER_FILTER
      match: { listener: { name: 10.96.0.10_9000, listenerFilter: envoy.filters.listener.proxy_protocol } }
      patch:
        operation: MERGE
        value: { typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol, allow_requests_without_proxy_protocol: true } }
