# test/support/fixed-credentials.ts has the key of this certificate.
apiVersion: v1
kind: Secret
metadata: { name: ingress-site, namespace: shop }
type: kubernetes.io/tls
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBNTCB2wIUaclLjMNktk6nyjuMG/5uw4Slh7IwCgYIKoZIzj0EAwIwHDEaMBgG
    A1UEAwwRaW5ncmVzcy5jb3JwLnRlc3QwIBcNMjcwMTAyMTMyMzU2WhgPMjEyNjEy
    MDkxMzIzNTZaMBwxGjAYBgNVBAMMEWluZ3Jlc3MuY29ycC50ZXN0MFkwEwYHKoZI
    zj0CAQYIKoZIzj0DAQcDQgAEFQsSnWdvCZM+gDuTVfgwjgct267zKCILoVn1Fy37
    qITnvlZsE3kWf9Yx0T1aGGGPbyfpltjR6PbaaVyNYEA5yTAKBggqhkjOPQQDAgNJ
    ADBGAiEA6eCun+4AmiXBsXf6GiKV2/LnUtsxAZvpUVgDAuwaQzcCIQC5piqY2fVd
    q2duNR3NjMon7XDx6Yn4DR/+k+qFwhilSg==
    -----END CERTIFICATE-----
  tls.key: FIXED_KEY
---
apiVersion: v1
kind: ConfigMap
metadata: { name: ingress-roots, namespace: shop }
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBNTCB2wIUaclLjMNktk6nyjuMG/5uw4Slh7IwCgYIKoZIzj0EAwIwHDEaMBgG
    A1UEAwwRaW5ncmVzcy5jb3JwLnRlc3QwIBcNMjcwMTAyMTMyMzU2WhgPMjEyNjEy
    MDkxMzIzNTZaMBwxGjAYBgNVBAMMEWluZ3Jlc3MuY29ycC50ZXN0MFkwEwYHKoZI
    zj0CAQYIKoZIzj0DAQcDQgAEFQsSnWdvCZM+gDuTVfgwjgct267zKCILoVn1Fy37
    qITnvlZsE3kWf9Yx0T1aGGGPbyfpltjR6PbaaVyNYEA5yTAKBggqhkjOPQQDAgNJ
    ADBGAiEA6eCun+4AmiXBsXf6GiKV2/LnUtsxAZvpUVgDAuwaQzcCIQC5piqY2fVd
    q2duNR3NjMon7XDx6Yn4DR/+k+qFwhilSg==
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
