proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { loadBalancer: { warmup: { duration: 30s } } }
  subsets:
    - { name: steep, trafficPolicy: { loadBalancer: { simple: ROUND_ROBIN, warmup: { duration: 5s, minimumPercent: 0, aggression: 2.5 } } } }
    - { name: old, trafficPolicy: { loadBalancer: { warmupDurationSecs: 10s } } }
    - { name: random, trafficPolicy: { loadBalancer: { simple: RANDOM, warmupDurationSecs: 10s } } }
