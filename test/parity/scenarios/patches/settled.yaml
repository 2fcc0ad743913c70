proxies: [client]
known:
  - { reason: filter-after-terminal, at: "default/client listeners[0.0.0.0_7070].*.httpFilters.order" }
  - { reason: unsound-patch, at: "default/client routes[80].virtualHosts[again]", luff: absent }
  - { reason: unsound-patch, at: "default/client clusters[PassthroughCluster].lbPolicy", istiod: RANDOM, luff: CLUSTER_PROVIDED }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { listener: { portNumber: 7070 } }
      patch:
        operation: ADD
        value: { name: late, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- late" } } }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { portNumber: 80 } }
      patch:
        operation: ADD
        value: { name: "again", domains: [web], routes: [{ name: only, match: { prefix: /only }, direct_response: { status: 204 } }] }
    - applyTo: CLUSTER
      match: { cluster: { name: PassthroughCluster } }
      patch:
        operation: MERGE
        value: { lb_policy: RANDOM }
