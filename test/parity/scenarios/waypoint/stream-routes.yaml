# A TCPRoute and a TLSRoute.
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
apiVersion: v1
kind: Service
metadata: { name: next }
spec:
  clusterIP: 10.96.0.21
  selector: { version: v2 }
  ports: [{ name: tcp, port: 9000 }, { name: tls, port: 443 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: tcp }
spec:
  parentRefs: [{ kind: Service, group: "", name: web, port: 9000 }]
  rules: [{ backendRefs: [{ name: next, port: 9000, weight: 1 }, { name: web, port: 9000, weight: 2 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: tls }
spec:
  parentRefs: [{ kind: Service, group: "", name: web, port: 443 }]
  hostnames: [web.default.svc.cluster.local]
  rules: [{ backendRefs: [{ name: next, port: 443 }] }]
