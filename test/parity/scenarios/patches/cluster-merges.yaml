proxies: [client]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 7070 } }
      patch:
        operation: MERGE
        value: { typed_extension_protocol_options: { envoy.extensions.upstreams.http.v3.HttpProtocolOptions: { "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions, explicit_http_config: { http_protocol_options: { enable_trailers: true } } } } }
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 80 } }
      patch:
        operation: MERGE
        value: { circuit_breakers: { thresholds: [{ priority: HIGH, max_connections: 5 }] }, metadata: { filter_metadata: { mine: { a: 1 } } } }
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 443 } }
      patch:
        operation: MERGE_AND_REPLACE_LIST
        value: { circuit_breakers: { thresholds: [{ max_connections: 5 }] } }
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 9000 } }
      patch:
        operation: MERGE
        value: { eds_cluster_config: { service_name: "outbound|80||web.default.svc.cluster.local" } }
