proxies: [client]
---
apiVersion: v1
kind: Service
metadata: { name: vm, annotations: { alpha.istio.io/kubernetes-serviceaccounts: "a,b", alpha.istio.io/canonical-serviceaccounts: "spiffe://corp.test/ns/x/sa/y" } }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }]
