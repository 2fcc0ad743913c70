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
  workloadSelector: { labels: { istio: ingressgateway } }
  configPatches:
    - applyTo: HTTP_FILTER
      match: { context: GATEWAY, listener: { portNumber: 8080, filterChain: { filter: { name: envoy.filters.network.http_connection_manager, subFilter: { name: envoy.filters.http.router } } } } }
      patch:
        operation: INSERT_BEFORE
        value: { name: plain, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- plain" } } }
    - applyTo: HTTP_FILTER
      match: { listener: { filterChain: { sni: web.test } } }
      patch:
        operation: INSERT_FIRST
        value: { name: web, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, default_source_code: { inline_string: "-- web" } } }
    - applyTo: NETWORK_FILTER
      match: { context: GATEWAY, listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }
      patch:
        operation: MERGE
        value: { typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager, xff_num_trusted_hops: 2, use_remote_address: false } }
    - applyTo: LISTENER_FILTER
      match: { listener: { portNumber: 8443 } }
      patch:
        operation: INSERT_FIRST
        value: { name: envoy.filters.listener.proxy_protocol, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol } }
    - applyTo: FILTER_CHAIN
      match: { listener: { filterChain: { sni: api.test } } }
      patch: { operation: REMOVE }
    - applyTo: LISTENER
      patch:
        operation: ADD
        value: { name: added, address: { socket_address: { address: 127.0.0.1, port_value: 7001 } }, filter_chains: [{ filters: [{ name: echo, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo } }] }] }
    - applyTo: LISTENER
      match: { context: SIDECAR_INBOUND }
      patch: { operation: REMOVE }
