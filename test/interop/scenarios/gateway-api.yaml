apiVersion: v1
kind: Service
metadata: { name: door-istio, namespace: app }
spec:
  clusterIP: 10.96.2.1
  selector: { app: door }
  ports: [{ name: http, port: 8080 }, { name: tls, port: 8443 }, { name: tcp, port: 7000 }, { name: tcp-shut, port: 7001 }]
---
apiVersion: v1
kind: Service
metadata: { name: v1, namespace: app }
spec:
  clusterIP: 10.96.1.1
  selector: { version: v1 }
  ports: [{ name: http, port: 80 }, { name: tcp, port: 9090 }, { name: http-tls, port: 8443 }]
---
apiVersion: v1
kind: Service
metadata: { name: v2, namespace: app }
spec:
  clusterIP: 10.96.1.2
  selector: { version: v2 }
  ports: [{ name: http, port: 80 }, { name: tcp, port: 9090 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door, namespace: app }
spec:
  gatewayClassName: istio
  listeners:
    - { name: web, port: 8080, protocol: HTTP }
    - { name: tls, port: 8443, protocol: TLS, hostname: "*.corp.test", tls: { certificateRefs: [{ name: corp }] } }
    - { name: open, port: 7000, protocol: TCP }
    - { name: shut, port: 7001, protocol: TCP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: paths, namespace: app }
spec:
  parentRefs: [{ name: door }]
  hostnames: [paths.test]
  rules:
    - filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /under } } }]
      backendRefs: &v1 [{ name: v1, port: 80 }]
    - matches: [{ path: { value: /a+b } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: "" } } }]
      backendRefs: *v1
    - matches: [{ path: { value: /whole } }]
      filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplaceFullPath, replaceFullPath: '/a\0' } } }]
      backendRefs: *v1
    - matches: [{ path: { value: /moved } }]
      filters:
        - { type: RequestRedirect, requestRedirect: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: shop, namespace: app }
spec:
  parentRefs: [{ name: door }]
  hostnames: [shop.test]
  rules:
    - filters:
        - type: RequestHeaderModifier
          requestHeaderModifier:
            set:
              - { name: X-Sale, value: 50% off }
              - { name: x-sale, value: ignored }
              - { name: x-from, value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%" }
              - { name: Host, value: inner.test }
      retry: { codes: [503], attempts: 2, backoff: 1ms }
      backendRefs: [{ name: v1, port: 80 }]
    - matches: [{ path: { value: /tls } }]
      backendRefs: [{ name: v1, port: 8443 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: rpc, namespace: app }
spec:
  parentRefs: [{ name: door }]
  hostnames: [rpc.test]
  rules:
    - matches: [{ method: { type: RegularExpression, service: shop.Till, method: Get|List } }]
      backendRefs: [{ name: v2, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: one, namespace: app }
spec:
  parentRefs: [{ name: door }]
  hostnames: [one.corp.test]
  rules: [{ backendRefs: [{ name: v1, port: 9090 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: two, namespace: app }
spec:
  parentRefs: [{ name: door }]
  hostnames: [two.corp.test]
  rules: [{ backendRefs: [{ name: v2, port: 9090 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: open, namespace: app }
spec:
  parentRefs: [{ name: door, sectionName: open }]
  rules: [{ backendRefs: [{ name: v1, port: 9090, weight: 0 }, { name: v2, port: 9090 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: shut, namespace: app }
spec:
  parentRefs: [{ name: door, sectionName: shut }]
  rules: [{ backendRefs: [{ name: v1, port: 9090, weight: 0 }] }]
