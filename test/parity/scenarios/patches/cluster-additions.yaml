proxies: [web-v1, istio-system/ingress]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: istio-system }
spec:
  configPatches:
    - applyTo: CLUSTER
      patch:
        operation: ADD
        value: { name: "anywhere", type: STRICT_DNS, connect_timeout: 1s, load_assignment: { cluster_name: mine, endpoints: [{ lb_endpoints: [{ endpoint: { address: { socket_address: { address: mine.test, port_value: 80 } } } }] }] } }
    - applyTo: CLUSTER
      match: { context: SIDECAR_INBOUND }
      patch:
        operation: ADD
        value: { name: "inbound", type: STRICT_DNS, connect_timeout: 1s, load_assignment: { cluster_name: mine, endpoints: [{ lb_endpoints: [{ endpoint: { address: { socket_address: { address: mine.test, port_value: 80 } } } }] }] } }
    - applyTo: CLUSTER
      match: { context: GATEWAY }
      patch:
        operation: INSERT_AFTER
        value: { name: "gateway", type: STRICT_DNS, connect_timeout: 1s, load_assignment: { cluster_name: mine, endpoints: [{ lb_endpoints: [{ endpoint: { address: { socket_address: { address: mine.test, port_value: 80 } } } }] }] } }
    - applyTo: CLUSTER
      patch:
        operation: ADD
        value: { name: "BlackHoleCluster", type: STRICT_DNS, connect_timeout: 1s, load_assignment: { cluster_name: mine, endpoints: [{ lb_endpoints: [{ endpoint: { address: { socket_address: { address: mine.test, port_value: 80 } } } }] }] } }
    - applyTo: CLUSTER
      patch:
        operation: ADD
        value: { name: "outbound|80||api.other.svc.cluster.local", type: STRICT_DNS, connect_timeout: 1s, load_assignment: { cluster_name: mine, endpoints: [{ lb_endpoints: [{ endpoint: { address: { socket_address: { address: mine.test, port_value: 80 } } } }] }] } }
    - applyTo: CLUSTER
      match: { cluster: { name: "outbound|80||api.other.svc.cluster.local" } }
      patch: { operation: REMOVE }
    - applyTo: CLUSTER
      patch:
        operation: MERGE
        value: { connect_timeout: 7s }
