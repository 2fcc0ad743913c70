proxies: [web-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web, namespace: default }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: CLUSTER
      match: { cluster: { service: web.default.svc.cluster.local } }
      patch:
        operation: MERGE
        value: { connect_timeout: 0.5s }
    - applyTo: CLUSTER
      match: { cluster: { subset: v1, portNumber: 80 } }
      patch:
        operation: MERGE
        value: { lb_policy: RANDOM }
    - applyTo: CLUSTER
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: MERGE
        value: { per_connection_buffer_limit_bytes: 4096 }
    - applyTo: CLUSTER
      match: { cluster: { name: PassthroughCluster, portNumber: 1 } }
      patch:
        operation: MERGE
        value: { upstream_connection_options: { tcp_keepalive: { keepalive_time: 30 } } }
    - applyTo: CLUSTER
      match: { cluster: { portNumber: 8080 } }
      patch:
        operation: MERGE
        value: { ignore_health_on_host_removal: true }
