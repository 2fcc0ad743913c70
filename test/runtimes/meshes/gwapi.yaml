apiVersion: v1
kind: Pod
metadata:
  name: door
  namespace: shop
  labels: { gateway.networking.k8s.io/gateway-name: door }
spec:
  containers: [{ name: istio-proxy, image: proxy }]
status: { phase: Running, podIP: 10.1.0.91 }
---
apiVersion: v1
kind: Service
metadata: { name: door-own, namespace: shop }
spec:
  clusterIP: 10.96.0.91
  selector: { gateway.networking.k8s.io/gateway-name: door }
  ports: [{ name: http, port: 80 }, { name: tls, port: 443 }, { name: tcp, port: 5432 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: own }
spec: { controllerName: istio.io/gateway-controller }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door, namespace: shop }
spec:
  gatewayClassName: own
  allowedListeners: { namespaces: { from: All } }
  listeners:
    - { name: web, port: 80, protocol: HTTP, hostname: "*.shop.test" }
    - { name: tls, port: 443, protocol: TLS, tls: { mode: Passthrough } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: { name: more, namespace: bank }
spec:
  parentRef: { name: door, namespace: shop }
  listeners: [{ name: db, port: 5432, protocol: TCP }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: till, namespace: shop }
spec:
  parentRefs: [{ name: door }, { group: "", kind: Service, name: till, port: 9000 }]
  rules:
    - matches: [{ path: { value: /old/ }, headers: [{ type: RegularExpression, name: X-Table, value: "café-[0-9]+" }] }]
      timeouts: { request: 1m7ms }
      filters:
        - { type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }
        - { type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-sale, value: "50% ⛵" }] } }
        - type: RequestMirror
          requestMirror: { backendRef: { name: till, port: 9000 }, fraction: { numerator: 1, denominator: 3 } }
      backendRefs: [{ name: till, port: 80, weight: 3 }, { name: gone, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: till, namespace: shop }
spec:
  parentRefs: [{ name: door }]
  rules: [{ matches: [{ method: { method: Pay } }], backendRefs: [{ name: till, port: 9000 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: till, namespace: shop }
spec:
  parentRefs: [{ name: door }]
  hostnames: [db.shop.test]
  rules: [{ backendRefs: [{ name: till, port: 5432 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: till, namespace: bank }
spec:
  parentRefs: [{ kind: ListenerSet, name: more }]
  rules: [{ backendRefs: [{ name: till, namespace: shop, port: 5432 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: { name: bank, namespace: shop }
spec:
  from: [{ group: gateway.networking.k8s.io, kind: TCPRoute, namespace: bank }]
  to: [{ group: "", kind: Service }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: till, namespace: shop }
spec:
  targetRefs: [{ group: "", kind: Service, name: till, sectionName: sniffed }]
  validation: { hostname: till.shop.test, wellKnownCACertificates: System }
