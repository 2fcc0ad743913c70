apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: halt, namespace: yard }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Service
metadata: { name: halt, namespace: yard }
spec:
  clusterIP: 10.96.4.1
  selector: { gateway.networking.k8s.io/gateway-name: halt }
  ports: [{ name: mesh, port: 15008 }]
---
apiVersion: v1
kind: Pod
metadata:
  name: halt
  namespace: yard
  labels: { gateway.networking.k8s.io/gateway-name: halt, gateway.istio.io/managed: istio.io-mesh-controller }
spec: { containers: [{ name: istio-proxy }] }
status: { podIP: 10.4.0.1 }
---
apiVersion: v1
kind: Service
metadata: { name: crane, namespace: yard, labels: { istio.io/use-waypoint: halt } }
spec: { clusterIP: 10.96.4.2, selector: { app: crane }, ports: [{ name: http, port: 80 }] }
---
apiVersion: v1
kind: Pod
metadata: { name: crane, namespace: yard, labels: { app: crane }, annotations: { ambient.istio.io/redirection: enabled } }
spec: { containers: [{ name: app }] }
status: { podIP: "fd00:4::2" }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: yard }
spec: { mtls: { mode: STRICT } }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: crane, namespace: yard }
spec:
  selector: { matchLabels: { app: crane } }
  rules: [{ from: [{ source: { ipBlocks: ["fd00::/16"], namespaces: [shop] } }] }]
