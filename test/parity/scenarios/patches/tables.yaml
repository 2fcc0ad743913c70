proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: ROUTE_CONFIGURATION
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-all, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { routeConfiguration: { portNumber: 80 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-port, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { routeConfiguration: { portNumber: 8080 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-inbound, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { routeConfiguration: { name: "7070" } }
      patch:
        operation: MERGE_AND_REPLACE_LIST
        value: { request_headers_to_add: [{ header: { key: x-only, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { routeConfiguration: { name: "80" } }
      patch:
        operation: MERGE
        value: { virtual_hosts: [{ name: merged, domains: [merged.test] }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { name: merged } } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-host, value: "1" } }] }
