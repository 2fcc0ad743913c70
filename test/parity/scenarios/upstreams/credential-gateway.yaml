proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api }
spec:
  hosts: [api.corp.test]
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 443 }, { name: h2, number: 81, protocol: HTTP2 }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api }
spec:
  host: api.corp.test
  trafficPolicy: { tls: { mode: MUTUAL, credentialName: corp } }
