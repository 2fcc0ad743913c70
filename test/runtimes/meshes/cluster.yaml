# This key was made for the tests, and protects nothing.
apiVersion: v1
kind: Secret
metadata: { name: ingress-site, namespace: shop }
type: kubernetes.io/tls
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBLjCB1QIUC39NJaSQINLbXSuZMyouqp6iTuowCgYIKoZIzj0EAwIwGTEXMBUG
    A1UEAwwOc2hvcC5jb3JwLnRlc3QwIBcNMjcwMTAyMTMxMDI4WhgPMjEyNjEyMDkx
    MzEwMjhaMBkxFzAVBgNVBAMMDnNob3AuY29ycC50ZXN0MFkwEwYHKoZIzj0CAQYI
    KoZIzj0DAQcDQgAEP5xSL8Bke5tCP02iB8po2VOhyjyAbA6EFEetegVzYJQt/LuC
    okWwDqaxo94WldgQtUWwJO3zWTx4oq7/KPRiTjAKBggqhkjOPQQDAgNIADBFAiEA
    ueV3nRCSvf1FdKnt8d/JkPaXBFbKCgBP8K5RIPBoaIYCIFkwbqJcTmZr5uS0yLs1
    GSO/v8iw9uWFAiRvAdNSRxO5
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgeNqWD32SfSbIXU0V
    X6+ZZfDkyM0Gb/GQ8hEKqNQbNvmhRANCAAQ/nFIvwGR7m0I/TaIHymjZU6HKPIBs
    DoQUR616BXNglC38u4KiRbAOprGj3haV2BC1RbAk7fNZPHiirv8o9GJO
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: ConfigMap
metadata: { name: ingress-roots, namespace: shop }
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBLjCB1QIUC39NJaSQINLbXSuZMyouqp6iTuowCgYIKoZIzj0EAwIwGTEXMBUG
    A1UEAwwOc2hvcC5jb3JwLnRlc3QwIBcNMjcwMTAyMTMxMDI4WhgPMjEyNjEyMDkx
    MzEwMjhaMBkxFzAVBgNVBAMMDnNob3AuY29ycC50ZXN0MFkwEwYHKoZIzj0CAQYI
    KoZIzj0DAQcDQgAEP5xSL8Bke5tCP02iB8po2VOhyjyAbA6EFEetegVzYJQt/LuC
    okWwDqaxo94WldgQtUWwJO3zWTx4oq7/KPRiTjAKBggqhkjOPQQDAgNIADBFAiEA
    ueV3nRCSvf1FdKnt8d/JkPaXBFbKCgBP8K5RIPBoaIYCIFkwbqJcTmZr5uS0yLs1
    GSO/v8iw9uWFAiRvAdNSRxO5
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: Pod
metadata: { name: ingress, namespace: shop, labels: { istio: ingressgateway } }
spec: { containers: [{ name: istio-proxy, image: proxy }] }
status: { phase: Running, podIP: 10.1.7.1 }
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: mesh }
spec: { controller: istio.io/ingress-controller }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: till, namespace: shop }
spec:
  ingressClassName: mesh
  tls: [{ hosts: [ingress.corp.test], secretName: ingress-site }]
  rules:
    - host: ingress.corp.test
      http:
        paths:
          - { path: /café/, pathType: Prefix, backend: { service: { name: till, port: { name: http } } } }
          - { path: /⛵, pathType: Exact, backend: { service: { name: till, port: { number: 9000 } } } }
