# A served entry that no namespace may see.
ambient: true
proxies: [waypoint]
meshConfig: { serviceEntryVisibility: { defaultVisibility: NONE } }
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
metadata: { name: pay, namespace: other }
spec:
  hosts: ["pay.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.1]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: own }
spec:
  hosts: ["own.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.2]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.2 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http: [{ route: [{ destination: { host: pay.corp.test } }] }]
