# ServiceEntries of each resolution, with TLS origination.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: ["pay.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 443 }, { name: tls, number: 443, protocol: TLS }]
  addresses: [10.8.0.1]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay }
spec:
  host: pay.corp.test
  trafficPolicy: { portLevelSettings: [{ port: { number: 80 }, tls: { mode: SIMPLE } }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: bank }
spec:
  hosts: ["bank.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.2]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.2 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: bank }
spec:
  host: bank.corp.test
  trafficPolicy: { tls: { mode: MUTUAL, credentialName: bank, sni: bank.corp.test } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: block }
spec:
  hosts: ["block.corp.test"]
  ports: [{ name: tcp, number: 5432, protocol: TCP }]
  addresses: [10.8.1.0/24]
  resolution: NONE
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  http: [{ timeout: 3s, route: [{ destination: { host: pay.corp.test, port: { number: 80 } } }] }]
