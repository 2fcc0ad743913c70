# A routed ServiceEntry with two addresses.
proxies: [client]
known:
  - { reason: entry-address-domains, at: "*.domains[10.8.0.*]", istiod: absent }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  addresses: [10.8.0.1, 10.8.0.2]
  resolution: NONE
  ports: [{ number: 80, name: http, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  http: [{ timeout: 2s, route: [{ destination: { host: pay.corp.test } }] }]
