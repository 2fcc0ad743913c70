ambient: true
proxies: [sidecar, istio-system/ingress]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: everything, namespace: istio-system }
spec:
  configPatches:
    - { applyTo: CLUSTER, patch: { operation: MERGE, value: { per_connection_buffer_limit_bytes: 65536 } } }
    - { applyTo: LISTENER, patch: { operation: MERGE, value: { per_connection_buffer_limit_bytes: 32768 } } }
    - applyTo: HTTP_FILTER
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: INSERT_FIRST
        value:
          name: envoy.filters.http.buffer
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
            max_request_bytes: 1024
