proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { proxyProtocol: { version: V2 } }
  subsets:
    - { name: plain, trafficPolicy: { proxyProtocol: {}, tls: { mode: DISABLE } } }
    - { name: mesh, trafficPolicy: { tls: { mode: ISTIO_MUTUAL } } }
