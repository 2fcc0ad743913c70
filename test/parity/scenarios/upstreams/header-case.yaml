proxies: [client, istio-system/ingress]
meshConfig: { defaultConfig: { proxyHeaders: { preserveHttp1HeaderCase: true } } }
---
apiVersion: v1
kind: Service
metadata: { name: mixed }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 81 }, { name: unnamed, port: 82 }, { name: http2, port: 83 }, { name: tcp, port: 84 }]
