proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: door, namespace: istio-system }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }
    - port: { number: 443, name: safe, protocol: HTTPS }
      hosts: [web.test]
      tls: { mode: SIMPLE, serverCertificate: /cert, privateKey: /key }
    - port: { number: 443, name: other, protocol: HTTPS }
      hosts: [api.test]
      tls: { mode: SIMPLE, serverCertificate: /cert, privateKey: /key }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: door, namespace: default }
spec:
  hosts: [web.test, api.test]
  gateways: [istio-system/door]
  http: [{ name: main, route: [{ destination: { host: web, port: { number: 80 } } }] }]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: patch, namespace: istio-system }
spec:
  configPatches:
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { portNumber: 80 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-service-port, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { portNumber: 8080 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-target-port, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { portNumber: 443 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-secure, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { portName: safe } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-port-name, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { gateway: istio-system/door } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-gateway, value: "1" } }] }
    - applyTo: ROUTE_CONFIGURATION
      match: { context: GATEWAY, routeConfiguration: { name: http.8080 } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-name, value: "1" } }] }
    - applyTo: VIRTUAL_HOST
      match: { routeConfiguration: { vhost: { name: "api.test:80" } } }
      patch:
        operation: MERGE
        value: { request_headers_to_add: [{ header: { key: x-host, value: "1" } }] }
    - applyTo: HTTP_ROUTE
      match: { routeConfiguration: { vhost: { route: { name: main } } } }
      patch:
        operation: MERGE
        value: { route: { idle_timeout: 5s } }
    - applyTo: HTTP_ROUTE
      match: { context: SIDECAR_OUTBOUND }
      patch: { operation: REMOVE }
