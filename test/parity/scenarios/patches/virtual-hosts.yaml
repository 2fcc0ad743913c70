proxies: [web-v1]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: VIRTUAL_HOST
      match: { context: SIDECAR_OUTBOUND }
      patch:
        operation: ADD
        value: { name: "added", domains: [added.test], routes: [{ name: only, match: { prefix: /only }, direct_response: { status: 204 } }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { domainName: web } } }
      patch:
        operation: MERGE
        value: { domains: [alias.test], include_request_attempt_count: false, rate_limits: [{ actions: [{ remote_address: {} }] }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { domainName: alias.test } } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-alias, value: "1" } }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { name: allow_any } } }
      patch:
        operation: REPLACE
        value: { name: "closed", domains: ["*"], routes: [{ name: only, match: { prefix: /only }, direct_response: { status: 204 } }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { name: "api.other.svc.cluster.local:80" } } }
      patch: { operation: REMOVE }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { portNumber: 80 } }
      patch:
        operation: ADD
        value: { name: "api.other.svc.cluster.local:80", domains: [gone.test], routes: [{ name: only, match: { prefix: /only }, direct_response: { status: 204 } }] }
    - applyTo: HTTP_ROUTE
      match: { context: SIDECAR_OUTBOUND }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-route, value: "1" } }] }
