proxies: [istio-system/ingress]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web, creationTimestamp: "2025-03-01T00:00:00Z", annotations: { kubernetes.io/ingress.class: istio } }
spec:
  rules:
    - { host: shop.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }
    - { host: "*.corp.test", http: { paths: [{ path: /any, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }
    - { http: { paths: [{ pathType: ImplementationSpecific, backend: { service: { name: web, port: { number: 80 } } } }] } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: api, namespace: other, creationTimestamp: "2025-04-01T00:00:00Z", annotations: { kubernetes.io/ingress.class: istio } }
spec:
  rules:
    - host: shop.corp.test
      http:
        paths:
          - { path: /api, pathType: Prefix, backend: { service: { name: api, port: { name: http } } } }
          - { path: /lost, pathType: Prefix, backend: { service: { name: api, port: { name: lost } } } }
          - { path: /none, pathType: Prefix, backend: { service: { name: none, port: { number: 80 } } } }
