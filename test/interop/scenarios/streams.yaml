apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: echo, namespace: app }
spec:
  hosts: [echo]
  http:
    - { match: [{ uri: { prefix: /lent } }], delegate: { name: lent }, headers: { request: { set: { x-root: "yes" } } } }
    - route: [{ destination: { host: echo, subset: v1 } }]
  tcp:
    - match: [{ port: 9000, sourceLabels: { app: client } }]
      route:
        - { destination: { host: echo, subset: v1 }, weight: 1 }
        - { destination: { host: echo, subset: v2 }, weight: 0 }
        - { destination: { host: echo, subset: v3 }, weight: 1 }
    - route: [{ destination: { host: echo, subset: v3 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: lent, namespace: app }
spec:
  http:
    - { match: [{ uri: { prefix: /lent/on } }], route: [{ destination: { host: echo, subset: v3 } }] }
    - { match: [{ uri: { prefix: /beyond } }], route: [{ destination: { host: echo, subset: v3 } }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: corp, namespace: app }
spec:
  hosts: ["*.corp.test"]
  addresses: [198.51.100.0/24]
  ports:
    - { name: tls, number: 443, protocol: TLS }
    - { name: tcp, number: 9100, protocol: TCP }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: corp, namespace: app }
spec:
  hosts: ["*.corp.test"]
  tls:
    - match: [{ sniHosts: [one.corp.test] }]
      route: [{ destination: { host: echo, subset: v1, port: { number: 9000 } } }]
    - match: [{ sniHosts: ["*.eu.corp.test", one.corp.test] }]
      route: [{ destination: { host: echo, subset: v3, port: { number: 9000 } } }]
  tcp:
    - match: [{ destinationSubnets: [198.51.100.128/25] }]
      route: [{ destination: { host: echo, subset: v3, port: { number: 9000 } } }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: tunnel, namespace: app }
spec:
  hosts: [tunnel.test]
  addresses: [10.96.0.50]
  ports: [{ name: tcp, number: 3129, protocol: TCP }]
  resolution: STATIC
  endpoints: [{ address: 198.51.100.1 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: tunnel, namespace: app }
spec:
  host: tunnel.test
  trafficPolicy: { tunnel: { targetHost: behind.test, targetPort: 22 } }
---
apiVersion: v1
kind: Service
metadata: { name: shop, namespace: app }
spec: { clusterIP: 10.96.0.51, selector: { version: v1 }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: first, namespace: app }
spec:
  parentRefs: [{ group: "", kind: Service, name: shop }]
  rules:
    - filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /root } } }]
      backendRefs: [{ name: shop, port: 80 }]
    - matches: [{ path: { value: /strip.me } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }]
      backendRefs: [{ name: shop, port: 80 }]
    - matches: [{ path: { value: /moved } }]
      filters: [{ type: RequestRedirect, requestRedirect: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: second, namespace: app }
spec:
  parentRefs: [{ group: "", kind: Service, name: shop }]
  rules:
    - matches: [{ path: { value: /foo/bar/ } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /new/ } } }]
      backendRefs: [{ name: shop, port: 80 }]
    - matches: [{ path: { value: /whole } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplaceFullPath, replaceFullPath: /other } } }]
      backendRefs: [{ name: shop, port: 80 }]
    - matches: [{ path: { value: /half } }]
      backendRefs: [{ name: shop, port: 80 }, { name: shop, group: corp.test, kind: Unknown }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: v2, namespace: app }
spec:
  workloadSelector: { labels: { version: v2 } }
  ingress:
    - { port: { number: 6001, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8081" }
    - { port: { number: 6002, protocol: TCP }, defaultEndpoint: "0.0.0.0:8082" }
    - { port: { number: 6003, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8100", captureMode: NONE, bind: 127.0.0.9 }
    # It delivers to the proxy's own socket below.
    - { port: { number: 6004, protocol: HTTP }, defaultEndpoint: "unix://@mesh" }
  egress:
    - { port: { number: 0, protocol: HTTP }, bind: "unix://@mesh", hosts: ["./*"] }
    - { port: { number: 3128, protocol: HTTP_PROXY }, bind: 127.0.0.1, captureMode: NONE, hosts: ["./*"] }
    - { hosts: ["./*"] }
  outboundTrafficPolicy:
    mode: ALLOW_ANY
    egressProxy: { host: echo.app.svc.cluster.local, subset: v3, port: { number: 9000 } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: both, namespace: app }
spec:
  hosts: [both.test]
  addresses: [10.96.0.60, "fd00:96::60"]
  ports:
    - { name: http, number: 8080, protocol: HTTP }
    - { name: tcp, number: 8100, protocol: TCP }
  resolution: STATIC
  endpoints: [{ address: 10.244.1.3 }]
