# A canary is inherited only with the primary, and a faulty one leaves the primary alone.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: stable }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: next }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: stable, istio.io/use-waypoint-canary: next }, annotations: { istio.io/use-waypoint-canary-weight: "10" } }
---
apiVersion: v1
kind: Service
metadata: { name: reweighted, annotations: { istio.io/use-waypoint-canary-weight: "100" } }
spec: { clusterIP: 10.96.2.1, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: own-primary, labels: { istio.io/use-waypoint: stable } }
spec: { clusterIP: 10.96.2.2, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: unweighted, labels: { istio.io/use-waypoint: stable, istio.io/use-waypoint-canary: next } }
spec: { clusterIP: 10.96.2.3, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: same, labels: { istio.io/use-waypoint-canary: stable } }
spec: { clusterIP: 10.96.2.4, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: heavy, annotations: { istio.io/use-waypoint-canary-weight: "101" } }
spec: { clusterIP: 10.96.2.5, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: absent, labels: { istio.io/use-waypoint-canary: absent } }
spec: { clusterIP: 10.96.2.6, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: declined, labels: { istio.io/use-waypoint-canary: none } }
spec: { clusterIP: 10.96.2.7, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: entry }
spec:
  hosts: [entry.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
