proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api, namespace: default }
spec:
  host: api.other.svc.cluster.local
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 80 } }
      patch:
        operation: MERGE
        value: { connect_timeout: 7s, transport_socket: { name: envoy.transport_sockets.tls, typed_config: { "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext, max_session_keys: 5 } } }
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 443 } }
      patch:
        operation: MERGE
        value: { connect_timeout: 7s, transport_socket: { name: other, typed_config: { "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext, max_session_keys: 5 } } }
    - applyTo: CLUSTER
      match: { cluster: { name: PassthroughCluster } }
      patch:
        operation: MERGE
        value: { connect_timeout: 7s, transport_socket: { name: envoy.transport_sockets.tls, typed_config: { "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext, max_session_keys: 5 } } }
