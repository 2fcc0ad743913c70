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
        operation: INSERT_BEFORE
        value: { name: before, match: { prefix: /before }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { action: REDIRECT } } } }
      patch:
        operation: INSERT_AFTER
        value: { name: after, match: { prefix: /after }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { name: before } } } }
      patch:
        operation: INSERT_FIRST
        value: { name: first, match: { prefix: /first }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: { name: absent } } } }
      patch:
        operation: INSERT_FIRST
        value: { name: never, match: { prefix: /never }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { portNumber: 7070 } }
      patch:
        operation: ADD
        value: { name: added, match: { prefix: /added }, direct_response: { status: 204 } }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { domainName: web, route: {} } } }
      patch:
        operation: INSERT_AFTER
        value: { name: second, match: { prefix: /second }, direct_response: { status: 204 } }
