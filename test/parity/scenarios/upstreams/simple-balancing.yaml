proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { loadBalancer: { simple: ROUND_ROBIN } }
  subsets:
    - { name: random, trafficPolicy: { loadBalancer: { simple: RANDOM } } }
    - { name: least, trafficPolicy: { loadBalancer: { simple: LEAST_REQUEST } } }
    - { name: through, trafficPolicy: { loadBalancer: { simple: PASSTHROUGH } } }
