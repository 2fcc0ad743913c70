# Traffic to the addresses of pods and WorkloadEntries.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint, labels: { istio.io/waypoint-for: all } }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm }
spec:
  address: 10.9.0.1
  labels: { app: vm }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: all }
spec:
  targetRefs: [{ kind: Gateway, group: gateway.networking.k8s.io, name: waypoint }]
  rules: [{ from: [{ source: { namespaces: [default] } }], to: [{ operation: { ports: ["8080"] } }] }]
