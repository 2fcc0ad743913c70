apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: pay }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP, hostname: pay.example }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web, namespace: pay }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches:
        - path: { type: PathPrefix, value: /basket }
      filters:
        - type: RequestRedirect
          requestRedirect:
            path: { type: ReplacePrefixMatch, replacePrefixMatch: /cart }
            statusCode: 301
    - backendRefs: [{ name: web, port: 80 }]
