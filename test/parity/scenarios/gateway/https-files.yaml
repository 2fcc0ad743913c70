# Mounted certificates, which pilot-agent serves.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: simple, protocol: HTTPS }
      hosts: [simple.example.com]
      tls:
        mode: SIMPLE
        serverCertificate: /etc/certs/cert.pem
        privateKey: /etc/certs/key.pem
    - port: { number: 443, name: mutual, protocol: HTTPS }
      hosts: [mutual.example.com]
      tls:
        mode: MUTUAL
        serverCertificate: /etc/certs/cert.pem
        privateKey: /etc/certs/key.pem
        caCertificates: /etc/certs/roots.pem
        caCrl: /etc/certs/crl.pem
    - port: { number: 443, name: two, protocol: HTTPS }
      hosts: [two.example.com]
      tls:
        mode: SIMPLE
        tlsCertificates:
          - { serverCertificate: /rsa.pem, privateKey: /rsa-key.pem }
          - { serverCertificate: /ec.pem, privateKey: /ec-key.pem }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
