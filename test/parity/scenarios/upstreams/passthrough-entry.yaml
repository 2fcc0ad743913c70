proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: corp }
spec:
  hosts: ["*.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 8080 }, { name: tls, number: 443, protocol: TLS }]
  resolution: NONE
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api }
spec:
  host: api.corp.test
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }
