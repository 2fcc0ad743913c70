# The names that an outside server must show.
ambient: true
proxies: [waypoint]
known:
  - { reason: waypoint-entry-names, at: "*SubjectAltNames*", istiod: absent }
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
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.1]
  resolution: DNS
  subjectAltNames: [pay.corp.test]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay }
spec:
  host: pay.corp.test
  trafficPolicy: { tls: { mode: SIMPLE, sni: pay.corp.test } }
