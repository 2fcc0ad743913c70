proxies: [client]
known: [{ reason: block-as-domain, at: "*.domains[192.0.2.0/24]", luff: absent }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: a-tcp }
spec:
  hosts: [a.test]
  ports: [{ name: tcp, number: 80, protocol: TCP }, { name: tls, number: 7443, protocol: TLS }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: b-tcp }
spec:
  hosts: [b.test]
  ports: [{ name: tcp, number: 80, protocol: TCP }, { name: tls, number: 7443, protocol: HTTPS }, { name: http, number: 7001, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: c-block }
spec:
  hosts: [c.test]
  addresses: [192.0.2.0/24]
  ports: [{ name: tls, number: 7443, protocol: TLS }, { name: any, number: 7001 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: b }
spec:
  hosts: [b.test]
  tls: [{ match: [{ sniHosts: [b.test] }], route: [{ destination: { host: web, port: { number: 443 } } }] }]
