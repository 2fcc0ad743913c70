# A gateway that has only an IPv6 address.
proxies: [istio-system/ingress]
pods:
  - name: ingress
    namespace: istio-system
    proxy: router
    labels: { istio: ingressgateway }
    addresses: ["fd00::5"]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: ["*.example.com"]
    - port: { number: 31400, name: tcp, protocol: TCP }
      hosts: ["*"]
    - port: { number: 443, name: shop, protocol: HTTPS }
      hosts: [shop.example.com]
      tls:
        mode: SIMPLE
        credentialName: shop
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
  tcp:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
---
apiVersion: v1
kind: Service
metadata: { name: istio-ingressgateway, namespace: istio-system }
spec:
  clusterIP: fd00:96::13
  clusterIPs: ["fd00:96::13"]
  ipFamilies: [IPv6]
  selector: { istio: ingressgateway }
  ports: [{ name: http2, port: 80, targetPort: 8080 }]
