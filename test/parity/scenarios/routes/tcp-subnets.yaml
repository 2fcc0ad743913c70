proxies: [client]
known:
  - { reason: subnet-chain-metadata, at: "* listeners[0.0.0.0_9000].filterChains[*].metadata", istiod: absent }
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
metadata: { name: db }
spec:
  hosts: [db.test]
  addresses: [192.0.2.0/24]
  ports: [{ name: tcp, number: 9000, protocol: TCP }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: db }
spec:
  hosts: [db.test]
  tcp:
    - { match: [{ destinationSubnets: [192.0.2.0/28] }, { destinationSubnets: [192.0.2.200] }], route: [{ destination: { host: web, subset: v1 } }] }
