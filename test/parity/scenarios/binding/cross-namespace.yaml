# A waypoint serves another namespace only if its listener's allowedRoutes admit that.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: same }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: open }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: picky }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: Selector, selector: { matchLabels: { team: a } } } } }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: shut }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: Selector, selector: { matchLabels: { team: b } } } } }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, labels: { team: a, istio.io/use-waypoint: open, istio.io/use-waypoint-namespace: default } }
---
apiVersion: v1
kind: Service
metadata: { name: to-same, namespace: other, labels: { istio.io/use-waypoint: same, istio.io/use-waypoint-namespace: default } }
spec: { clusterIP: 10.96.1.1, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-picky, namespace: other, labels: { istio.io/use-waypoint: picky, istio.io/use-waypoint-namespace: default } }
spec: { clusterIP: 10.96.1.2, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: to-shut, namespace: other, labels: { istio.io/use-waypoint: shut, istio.io/use-waypoint-namespace: default } }
spec: { clusterIP: 10.96.1.3, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: local-name, namespace: other, labels: { istio.io/use-waypoint: open } }
spec: { clusterIP: 10.96.1.4, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: at-home, labels: { istio.io/use-waypoint: shut } }
spec: { clusterIP: 10.96.1.5, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
