proxies: [istio-system/ingress]
known:
  - { reason: ingress-later-tls, at: "* routes[https.*].virtualHosts[blackhole:443]", luff: absent }
  - { reason: ingress-later-tls, at: "* routes[https.*].virtualHosts[web.corp.test:443]", istiod: absent }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: first, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  rules:
    - host: web.corp.test
      http: { paths: [{ path: /first, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: second, annotations: { kubernetes.io/ingress.class: istio } }
spec:
  tls: [{ hosts: [web.corp.test], secretName: web }]
  rules:
    - host: web.corp.test
      http: { paths: [{ path: /second, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] }
