# A waypoint behind a ztunnel, whose bound listener says who may use it.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: sandwich, annotations: { ambient.istio.io/waypoint-inbound-binding: PROXY/15088 } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }, { name: proxy, port: 15088, protocol: istio.io/PROXY, allowedRoutes: { namespaces: { from: All } } }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: garbled, annotations: { ambient.istio.io/waypoint-inbound-binding: TLS/1 } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, labels: { istio.io/use-waypoint: sandwich, istio.io/use-waypoint-namespace: default } }
