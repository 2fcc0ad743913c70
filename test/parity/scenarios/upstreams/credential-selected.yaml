proxies: [client]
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
  workloadSelector: { matchLabels: { app: client } }
  trafficPolicy: { tls: { mode: MUTUAL, credentialName: corp, sni: api.corp.test } }
  subsets: [{ name: simple, trafficPolicy: { tls: { mode: SIMPLE, credentialName: corp, subjectAltNames: [api.corp.test] } } }]
