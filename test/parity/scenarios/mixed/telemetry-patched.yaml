# An EnvoyFilter changes what Telemetry made, for a workload with a Sidecar.
proxies: [web-v1, istio-system/ingress]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: mesh, namespace: istio-system }
spec:
  accessLogging: [{ providers: [{ name: envoy }], filter: { expression: response.code >= 400 } }]
  metrics:
    - providers: [{ name: prometheus }]
      overrides: [{ match: { metric: REQUEST_COUNT }, tagOverrides: { operation: { value: request.method } } }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress: [{ hosts: [./*] }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: logs, namespace: istio-system }
spec:
  configPatches:
    - applyTo: NETWORK_FILTER
      match: { listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            tracing: { random_sampling: { value: 50 } }
            access_log:
              - name: envoy.access_loggers.file
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog
                  path: /dev/stderr
    - applyTo: HTTP_FILTER
      match:
        listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager, subFilter: { name: istio.stats } } } }
      patch:
        operation: INSERT_BEFORE
        value:
          name: envoy.filters.http.buffer
          typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer, max_request_bytes: 1024 }
