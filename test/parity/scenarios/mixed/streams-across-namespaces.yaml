# TLSRoutes share a listener that ends TLS, and a TCPRoute is for another namespace's Service.
proxies: [front-istio, client, other/api-v1]
known:
  - { reason: terminated-names, at: "default/front-istio listeners[0.0.0.0_443].filterChains[*.corp.test]" }
  - { reason: consumer-streams, at: "default/client listeners[10.96.0.10_9000]*" }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: front }
spec:
  gatewayClassName: istio
  listeners: [{ name: tls, port: 443, protocol: TLS, hostname: "*.corp.test", tls: { mode: Terminate, options: { gateway.istio.io/tls-terminate-mode: ISTIO_SIMPLE } } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: a }
spec:
  parentRefs: [{ name: front }]
  hostnames: [a.corp.test]
  rules: [{ backendRefs: [{ name: web, port: 9000 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: b }
spec:
  parentRefs: [{ name: front }]
  hostnames: [b.corp.test]
  rules: [{ backendRefs: [{ name: grpc, port: 7070 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: mine, namespace: other }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, namespace: default, port: 9000 }]
  rules: [{ backendRefs: [{ name: api, port: 80 }] }]
