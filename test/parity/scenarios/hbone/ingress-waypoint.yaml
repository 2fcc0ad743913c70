ambient: true
proxies: [sidecar, istio-system/ingress]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Service
metadata: { name: web, labels: { istio.io/use-waypoint: waypoint, istio.io/ingress-use-waypoint: "true" } }
spec: { clusterIP: 10.96.0.10, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 9000 }] }
---
apiVersion: v1
kind: Service
metadata: { name: around, labels: { istio.io/use-waypoint: waypoint } }
spec: { clusterIP: 10.96.0.20, selector: { app: web }, ports: [{ name: http, port: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: headless, labels: { istio.io/use-waypoint: waypoint, istio.io/ingress-use-waypoint: "true" } }
spec: { clusterIP: None, selector: { app: web }, ports: [{ name: tcp, port: 9100 }] }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec: { host: web, subsets: [{ name: v1, labels: { version: v1 } }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: addressed, labels: { istio.io/use-waypoint: waypoint, istio.io/ingress-use-waypoint: "true" } }
spec:
  hosts: [addressed.example.com]
  addresses: [198.51.100.1]
  resolution: STATIC
  ports: [{ name: http, number: 8080, protocol: HTTP }]
  endpoints: [{ address: 192.0.2.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: resolved, labels: { istio.io/use-waypoint: waypoint, istio.io/ingress-use-waypoint: "true" } }
spec: { hosts: [resolved.example.com], addresses: [198.51.100.2], resolution: DNS, ports: [{ name: http, number: 8080, protocol: HTTP }] }
