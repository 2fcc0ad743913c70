# An object's label beats its namespace's, even if it names nothing that exists.
ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: shared }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: own }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: shared } }
---
apiVersion: v1
kind: Service
metadata: { name: chosen, labels: { istio.io/use-waypoint: own } }
spec: { clusterIP: 10.96.1.1, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: opted-out, labels: { istio.io/use-waypoint: none } }
spec: { clusterIP: 10.96.1.2, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Service
metadata: { name: lost, labels: { istio.io/use-waypoint: absent } }
spec: { clusterIP: 10.96.1.3, selector: { app: web }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: inherits }
spec:
  hosts: [inherits.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: picks, labels: { istio.io/use-waypoint: own } }
spec:
  hosts: [picks.corp.test]
  addresses: [192.0.2.2]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.2 }]
