proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web, namespace: default }
spec:
  hosts: [web]
  http:
    - { name: moved, match: [{ uri: { prefix: /moved } }], redirect: { uri: /here } }
    - { name: fixed, match: [{ uri: { prefix: /fixed } }], directResponse: { status: 200 } }
    - { name: main, route: [{ destination: { host: web, port: { number: 80 } } }] }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: default }
spec:
  configPatches:
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { name: main } } } }
      patch:
        operation: INSERT_FIRST
        value: { name: untouched, match: { prefix: /untouched }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { action: DIRECT_RESPONSE } } } }
      patch: { operation: REMOVE }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { action: ROUTE } } } }
      patch:
        operation: MERGE
        value: { route: { timeout: 2.5s, retry_policy: { num_retries: 7 }, cluster_header: x-to } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { name: moved } } } }
      patch:
        operation: MERGE
        value: { match: { path: /exactly }, direct_response: { status: 410 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { name: main } } } }
      patch:
        operation: REPLACE
        value: { name: never, match: { prefix: /never }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-all, value: "1" } }] }
