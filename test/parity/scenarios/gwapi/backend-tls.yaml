proxies: [door-istio, client]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: door }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: corp }
spec:
  hosts: [api.corp.test]
  resolution: DNS
  ports: [{ name: http, number: 80, protocol: HTTP }, { name: tls, number: 443, protocol: TLS }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: door }]
  rules:
    - matches: [{ path: { value: /corp } }]
      backendRefs: [{ group: networking.istio.io, kind: Hostname, name: api.corp.test, port: 80 }]
    - backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: web }
spec:
  targetRefs: [{ group: "", kind: Service, name: web, sectionName: http }]
  validation:
    hostname: web.test
    wellKnownCACertificates: System
    subjectAltNames: [{ type: URI, uri: "spiffe://corp.test/web" }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: corp }
spec:
  targetRefs: [{ group: networking.istio.io, kind: ServiceEntry, name: corp }]
  validation:
    hostname: api.corp.test
    wellKnownCACertificates: System
    subjectAltNames: [{ type: Hostname, hostname: api.corp.test }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: corp }
spec:
  host: api.corp.test
  trafficPolicy: { loadBalancer: { simple: RANDOM } }
