ambient: true
proxies: [sidecar]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec: { host: web, trafficPolicy: { proxyProtocol: { version: V2 } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api, namespace: other }
spec: { host: api, trafficPolicy: { proxyProtocol: { version: V1 }, tls: { mode: DISABLE } } }
