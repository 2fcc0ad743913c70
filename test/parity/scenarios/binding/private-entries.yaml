# An entry that is kept to its namespace may not use a waypoint in another.
ambient: true
proxies: [istio-system/ztunnel]
meshConfig: { serviceEntryVisibility: { defaultVisibility: NAMESPACE } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: open }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: near, labels: { istio.io/use-waypoint: open } }
spec:
  hosts: [near.corp.test]
  addresses: [192.0.2.1]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.1 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: far, namespace: other, labels: { istio.io/use-waypoint: open, istio.io/use-waypoint-namespace: default } }
spec:
  hosts: [far.corp.test]
  addresses: [192.0.2.2]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 10.9.0.2 }]
---
apiVersion: v1
kind: Service
metadata: { name: service, namespace: other, labels: { istio.io/use-waypoint: open, istio.io/use-waypoint-namespace: default } }
spec: { clusterIP: 10.96.1.1, selector: { app: api }, ports: [{ name: http, port: 80, targetPort: 8080 }] }
