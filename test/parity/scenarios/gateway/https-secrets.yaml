# Certificates by name, for each mode.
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
        credentialName: simple
      name: storefront
    - port: { number: 443, name: mutual, protocol: HTTPS }
      hosts: [mutual.example.com]
      tls:
        mode: MUTUAL
        credentialName: mutual
        subjectAltNames: [client.example.com]
    - port: { number: 443, name: optional, protocol: HTTPS }
      hosts: [optional.example.com]
      tls:
        mode: OPTIONAL_MUTUAL
        credentialName: optional
        insecureSkipVerify: true
    - port: { number: 443, name: two, protocol: HTTPS }
      hosts: [two.example.com]
      tls:
        mode: MUTUAL
        credentialNames: [rsa, ecdsa]
    - port: { number: 443, name: roots, protocol: HTTPS }
      hosts: [roots.example.com]
      tls:
        mode: MUTUAL
        credentialName: roots
        caCertCredentialName: configmap://istio-system/roots
    - port: { number: 443, name: own, protocol: HTTPS }
      hosts: [own.example.com]
      tls:
        mode: SIMPLE
        credentialName: builtin://
    - port: { number: 443, name: rest, protocol: HTTPS }
      hosts: ["*"]
      tls: { mode: SIMPLE, credentialName: rest }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
