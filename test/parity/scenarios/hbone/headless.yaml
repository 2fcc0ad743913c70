ambient: true
proxies: [sidecar, istio-system/ingress]
---
apiVersion: v1
kind: Service
metadata: { name: headless }
spec: { clusterIP: None, selector: { app: web }, ports: [{ name: tcp, port: 9100 }] }
---
apiVersion: v1
kind: Service
metadata: { name: headless-grpc }
spec: { clusterIP: None, selector: { app: grpc }, ports: [{ name: tcp, port: 9200 }] }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api, namespace: other }
spec: { host: api, trafficPolicy: { loadBalancer: { simple: PASSTHROUGH } } }
