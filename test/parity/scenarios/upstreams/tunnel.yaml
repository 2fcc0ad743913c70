proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: proxy }
spec:
  hosts: [proxy.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: tcp, number: 3128, protocol: TCP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.2 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: proxy }
spec:
  host: proxy.corp.test
  trafficPolicy: { tunnel: { targetHost: bank.test, targetPort: 443, protocol: POST } }
