# Any host under a wildcard, resolved for each request.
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
metadata: { name: cloud }
spec:
  hosts: ["*.cloud.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }, { name: tls, number: 443, protocol: TLS }]
  resolution: DYNAMIC_DNS
status:
  addresses: [{ host: "*.cloud.test", value: 240.240.0.1 }, { host: "*.cloud.test", value: "2001:2::1" }]
