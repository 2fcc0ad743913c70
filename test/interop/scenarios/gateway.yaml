apiVersion: v1
kind: Service
metadata: { name: edge, namespace: istio-system }
spec:
  clusterIP: 10.96.2.1
  selector: { istio: ingressgateway }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: https, port: 443, targetPort: 8443 }
    - { name: http-egress, port: 9443 }
---
apiVersion: v1
kind: Service
metadata: { name: echo, namespace: app }
spec:
  clusterIP: 10.96.1.1
  selector: { app: echo }
  ports: [{ name: http, port: 80 }, { name: tls, port: 443 }, { name: tcp, port: 9090 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: echo, namespace: app }
spec:
  host: echo
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: plain, namespace: app }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: [shop.corp.test, ./private.corp.test] }
    - { port: { number: 80, name: moved, protocol: HTTP }, hosts: [moved.corp.test], tls: { httpsRedirect: true } }
    - { port: { number: 7000, name: tcp, protocol: TCP }, hosts: [db.corp.test] }
    - { port: { number: 7001, name: local, protocol: TCP }, hosts: [db.corp.test], bind: 127.0.0.1 }
    - { port: { number: 443, name: own, protocol: TLS }, hosts: [own.corp.test], tls: { mode: PASSTHROUGH } }
    - { port: { number: 9443, name: egress, protocol: HTTPS }, hosts: [api.outside.test], tls: { mode: ISTIO_MUTUAL } }
    - { port: { number: 15443, name: mesh, protocol: TLS }, hosts: ["*.local"], tls: { mode: AUTO_PASSTHROUGH } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: corp, namespace: app }
spec:
  hosts: ["*.corp.test"]
  gateways: [plain, istio-system/secure]
  http:
    - match: [{ uri: { prefix: /v1 } }, { headers: { "@request.auth.claims.groups": { exact: testers } } }]
      route: [{ destination: { host: echo, subset: v1, port: { number: 80 } } }]
    - route: [{ destination: { host: echo, subset: v2, port: { number: 80 } } }]
  tls:
    - match: [{ sniHosts: [own.corp.test] }]
      route: [{ destination: { host: echo, subset: v2, port: { number: 443 } } }]
  tcp:
    - route: [{ destination: { host: echo, subset: v2, port: { number: 9090 } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: team, namespace: other }
spec:
  hosts: [shop.corp.test, private.corp.test]
  gateways: [app/plain]
  http: [{ match: [{ uri: { prefix: /team } }], directResponse: { status: 202 } }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api, namespace: app }
spec:
  hosts: [api.outside.test]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.2 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: edge, namespace: app }
spec:
  host: edge.istio-system.svc.cluster.local
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL, sni: api.outside.test } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api, namespace: app }
spec:
  hosts: [api.outside.test]
  gateways: [mesh, plain]
  http:
    - match: [{ gateways: [mesh] }]
      route: [{ destination: { host: edge.istio-system.svc.cluster.local, port: { number: 9443 } } }]
    - match: [{ gateways: [plain] }]
      route: [{ destination: { host: api.outside.test } }]
---
# How a sidecar on another network would dial the echo service.
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: far, namespace: app }
spec:
  hosts: [far.corp.test]
  location: MESH_INTERNAL
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 15443 }]
  resolution: STATIC
  endpoints: [{ address: 10.244.2.1 }]
  subjectAltNames: [spiffe://cluster.local/ns/app/sa/echo]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: far, namespace: app }
spec:
  host: far.corp.test
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL, sni: outbound_.80_._.echo.app.svc.cluster.local } }
