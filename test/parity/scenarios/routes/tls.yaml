proxies: [client, web-v1]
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
metadata: { name: sites }
spec:
  hosts: ["*.sites.test"]
  ports: [{ name: tls, number: 443, protocol: TLS }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: sites }
spec:
  hosts: ["*.sites.test"]
  tls:
    - { match: [{ sniHosts: [a.sites.test], sourceLabels: { app: client } }], route: [{ destination: { host: web, subset: v2 } }] }
    - { match: [{ sniHosts: [a.sites.test] }, { sniHosts: [c.sites.test, b.sites.test], port: 443 }], route: [{ destination: { host: web, subset: v1 } }] }
    - match: [{ sniHosts: ["*.sites.test"] }]
      route: [{ destination: { host: web, subset: v1 }, weight: 1 }, { destination: { host: web, subset: v2 }, weight: 1 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web.default.svc.cluster.local]
  tls: [{ match: [{ sniHosts: [web.default.svc.cluster.local], destinationSubnets: [10.96.0.0/24] }], route: [{ destination: { host: web, subset: v2 } }] }]
