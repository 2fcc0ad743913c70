proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: cloud }
spec:
  hosts: ["*.cloud.test"]
  ports: [{ name: http, number: 8000, protocol: HTTP }, { name: tls, number: 8443, protocol: TLS }]
  resolution: DYNAMIC_DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: secure }
spec:
  hosts: ["*.secure.test"]
  ports: [{ name: http, number: 8001, protocol: HTTP }]
  resolution: DYNAMIC_DNS
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: secure }
spec:
  host: "*.secure.test"
  trafficPolicy: { tls: { mode: SIMPLE } }
  subsets: [{ name: v1 }]
