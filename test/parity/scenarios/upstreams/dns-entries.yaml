proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: round }
spec:
  hosts: [round.corp.test]
  resolution: DNS_ROUND_ROBIN
  ports: [{ name: http, number: 80, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: race, annotations: { istio.io/connect-strategy: RACE_FIRST_TCP_CONNECT } }
spec:
  hosts: [race.corp.test]
  resolution: DNS
  ports: [{ name: http, number: 80, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: many }
spec:
  hosts: ["*.many.test"]
  resolution: DNS
  ports: [{ name: http, number: 80, protocol: HTTP }]
  endpoints:
    - { address: a.many.test, locality: east/a, labels: { version: v1 } }
    - { address: b.many.test, locality: west/c, weight: 2 }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: many }
spec:
  host: "*.many.test"
  trafficPolicy: { outlierDetection: { consecutive5xxErrors: 3 } }
  subsets: [{ name: v1, labels: { version: v1 } }, { name: none, labels: { version: v9 } }]
