proxies: [door-istio]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - name: db
      port: 443
      protocol: TLS
      hostname: db.test
      tls: { options: { gateway.istio.io/tls-terminate-mode: ISTIO_SIMPLE } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: db }
spec:
  parentRefs: [{ name: door }]
  rules: [{ backendRefs: [{ name: web, port: 9000 }] }]
