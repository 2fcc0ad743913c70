proxies: [client, web-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    retryBudget: { percent: 12.5, minRetryConcurrency: 5, budgetInterval: 100ms }
    portLevelSettings: [{ port: { number: 443 }, loadBalancer: { simple: RANDOM } }]
  subsets:
    - { name: default, trafficPolicy: { retryBudget: {} } }
    - { name: port, trafficPolicy: { portLevelSettings: [{ port: { number: 80 }, loadBalancer: { simple: RANDOM } }] } }
