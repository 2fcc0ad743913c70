proxies: [istio-system/ingress]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  defaultBackend: { service: { name: web, port: { number: 80 } } }
  rules:
    - host: web.corp.test
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /foo/bar/, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /foo/bar, pathType: Exact, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /foo/bar, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /old/*, pathType: ImplementationSpecific, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /older.*, pathType: ImplementationSpecific, backend: { service: { name: web, port: { number: 80 } } } }
          - { path: /plain, pathType: ImplementationSpecific, backend: { service: { name: web, port: { number: 80 } } } }
