# Settings that istiod accepts and then ignores.
proxies: [istio-system/ingress]
known:
  - { reason: ignored-server-tls, at: "*.verifyCertificateHash", istiod: absent }
  - { reason: qualified-redirect, at: "*virtualHosts[default/shop.example.com:80]", luff: absent }
  - { reason: qualified-redirect, at: "*virtualHosts[shop.example.com:80]", istiod: absent }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: https, protocol: HTTPS }
      hosts: [shop.example.com]
      tls:
        mode: MUTUAL
        serverCertificate: /etc/certs/cert.pem
        privateKey: /etc/certs/key.pem
        caCertificates: /etc/certs/roots.pem
        verifyCertificateHash: [abababababababababababababababababababababababababababababababab]
        ecdhCurves: [X25519]
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: [./shop.example.com]
      tls: { httpsRedirect: true }
