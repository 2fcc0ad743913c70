# Two Gateways redirect one host.
proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: first }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: [a.example.com], tls: { httpsRedirect: true } }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: second }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: [a.example.com, b.example.com]
      tls: { httpsRedirect: true }
