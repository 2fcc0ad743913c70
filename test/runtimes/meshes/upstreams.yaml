apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: ledger, namespace: shop }
spec:
  hosts: [ledger.upstreams.test]
  addresses: [203.0.113.40]
  ports: [{ name: grpc, number: 7443, protocol: GRPC }]
  resolution: STATIC
  endpoints:
    - { address: 198.51.100.1, locality: north/a, weight: 3, labels: { version: v1 } }
    - { address: 198.51.100.2, locality: north/b, weight: 4 }
    - { address: "FD00:2::0:3", locality: south/a }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: ledger, namespace: shop }
spec:
  host: ledger.upstreams.test
  trafficPolicy:
    retryBudget: { percent: 12.5, budgetInterval: 0.25s }
    proxyProtocol: { version: V2 }
    outlierDetection: { consecutive5xxErrors: 2 }
    loadBalancer:
      warmup: { duration: 1m, aggression: 0.7 }
      localityLbSetting: { distribute: [{ from: "*", to: { north: 67, south/*: 33 } }] }
  subsets:
    - name: nearest
      trafficPolicy: { loadBalancer: { localityLbSetting: { failoverPriority: [version] } } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: cloud, namespace: shop }
spec:
  hosts: ["*.cloud.upstreams.test"]
  ports: [{ name: tls, number: 7444, protocol: TLS }]
  resolution: DYNAMIC_DNS
