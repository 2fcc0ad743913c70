# Two ServiceEntries for one host, with a policy for the second.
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
metadata: { name: one }
spec:
  hosts: ["pay.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.1]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: two }
spec:
  hosts: ["pay.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }, { name: tcp, number: 90, protocol: TCP }]
  addresses: [10.8.0.2]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.2 }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: two }
spec:
  targetRefs: [{ kind: ServiceEntry, group: networking.istio.io, name: two }]
  action: DENY
  rules: [{}]
