proxies: [istio-system/ingress]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  tls:
    - { hosts: [unsecured.corp.test] }
    - { hosts: [web.corp.test, www.corp.test], secretName: web }
    - { secretName: fallback }
  rules:
    - { host: web.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }
    - { host: other.corp.test, http: { paths: [{ path: /a, pathType: Exact, backend: { service: { name: web, port: { number: 80 } } } }] } }
