apiVersion: v1
kind: Pod
metadata:
  name: edge
  namespace: shop
  labels: { istio: ingressgateway, gateway.networking.k8s.io/gateway-name: front }
spec:
  containers: [{ name: istio-proxy, image: proxy }]
status: { phase: Running, podIP: 10.1.0.90 }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: shop }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 8080, name: http, protocol: HTTP }, hosts: ["*.Shop.test"], bind: "FD00:1:0::90" }
    - { port: { number: 8081, name: redirect, protocol: HTTP }, hosts: ["./*"], tls: { httpsRedirect: true } }
    - name: entrée
      port: { number: 8443, name: https, protocol: HTTPS }
      hosts: [till.shop.test]
      tls: { mode: MUTUAL, credentialName: till, subjectAltNames: [café.test] }
    - { port: { number: 8443, name: tls, protocol: TLS }, hosts: [db.shop.test], tls: { mode: PASSTHROUGH } }
    - { port: { number: 5432, name: tcp, protocol: TCP }, hosts: ["*"] }
    - { port: { number: 15443, name: mesh, protocol: TLS }, hosts: ["*.local"], tls: { mode: AUTO_PASSTHROUGH } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: edge, namespace: shop }
spec:
  hosts: [till.shop.test, db.shop.test]
  gateways: [edge]
  http:
    - match: [{ headers: { "@request.auth.claims.rôle": { exact: "𝄞" } } }]
      route: [{ destination: { host: till, port: { number: 80 } } }]
  tls:
    - match: [{ sniHosts: [db.shop.test] }]
      route: [{ destination: { host: till, port: { number: 5432 } } }]
  tcp:
    - route: [{ destination: { host: till, port: { number: 5432 } } }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: edge, namespace: shop }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: front }]
  rules: [{ from: [{ source: { remoteIpBlocks: [192.0.2.0/24] } }] }]
