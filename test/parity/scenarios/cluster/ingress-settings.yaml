proxies: [istio-system/ingress, istio-system/inner]
pods: [{ name: inner, namespace: istio-system, proxy: router, labels: { istio: inner }, serviceAccount: ingress }]
meshConfig: { ingressControllerMode: DEFAULT, ingressClass: edge, ingressSelector: inner }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: classless }
spec:
  rules: [{ host: classless.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: renamed, annotations: { kubernetes.io/ingress.class: edge } }
spec:
  rules: [{ host: renamed.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: annotated, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  rules: [{ host: annotated.corp.test, http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }]
