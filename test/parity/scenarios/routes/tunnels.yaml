proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: proxy }
spec:
  hosts: [proxy.test]
  addresses: [192.0.2.1]
  ports: [{ name: tcp, number: 3128, protocol: TCP }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: site }
spec:
  hosts: [site.test]
  ports: [{ name: tls, number: 8443, protocol: TLS }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: proxy }
spec:
  host: proxy.test
  trafficPolicy: { tunnel: { targetHost: all.test, targetPort: 22 } }
  subsets: [{ name: site, trafficPolicy: { tunnel: { protocol: POST, targetHost: site.test, targetPort: 8443 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: site }
spec:
  hosts: [site.test]
  tls: [{ match: [{ sniHosts: [site.test] }], route: [{ destination: { host: proxy.test, subset: site } }] }]
