apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: corp, namespace: shop }
spec:
  hosts: ["*.corp.test", till.shop.svc.cluster.local]
  http:
    - { match: [{ uri: { prefix: /café } }], delegate: { name: lent }, timeout: 1.5s }
  tcp:
    - match: [{ destinationSubnets: ["FD00:96::7/64", 10.96.0.0/24], sourceLabels: { app: till } }]
      route:
        - { destination: { host: till, subset: v1 }, weight: 2 }
        - { destination: { host: till }, weight: 1 }
  tls:
    - match: [{ sniHosts: [api.corp.test] }]
      route: [{ destination: { host: till, port: { number: 5432 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: lent, namespace: shop }
spec:
  http:
    - match: [{ uri: { prefix: /café/⛵ } }]
      route: [{ destination: { host: till, port: { number: 80 } } }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: till, namespace: shop }
spec:
  workloadSelector: { labels: { app: till } }
  ingress:
    - { port: { number: 8080, name: http, protocol: HTTP }, defaultEndpoint: "unix:///run/café.sock" }
    - { port: { number: 9080, name: own, protocol: TCP }, captureMode: NONE, bind: "FD00:1::1", defaultEndpoint: "[::]:9000" }
  egress:
    - { port: { number: 3128, name: proxy, protocol: HTTP_PROXY }, hosts: ["./*"] }
    - { hosts: ["*/*"] }
