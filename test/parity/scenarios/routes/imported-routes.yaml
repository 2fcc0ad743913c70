proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: far, namespace: other }
spec:
  hosts: [far.test]
  ports: [{ name: tls, number: 443, protocol: TLS }, { name: tcp, number: 22, protocol: TCP }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ sourceNamespace: other }], route: [{ destination: { host: grpc } }] }
    - { mirror: { host: api.other.svc.cluster.local }, route: [{ destination: { host: web, subset: v1 } }] }
  tcp: [{ route: [{ destination: { host: far.test, port: { number: 22 } } }] }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  egress: [{ hosts: ["./web.default.svc.cluster.local"] }]
