ambient: true
proxies: [istio-system/ztunnel]
---
apiVersion: v1
kind: Service
metadata: { name: headless }
spec:
  clusterIP: None
  ipFamilies: [IPv4]
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata: { name: alias }
spec:
  type: ExternalName
  externalName: web.default.svc.cluster.local
---
apiVersion: v1
kind: Service
metadata: { name: hidden, annotations: { networking.istio.io/exportTo: "~" } }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata: { name: empty }
spec:
  clusterIP: 10.96.0.21
  selector: { app: nothing }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
