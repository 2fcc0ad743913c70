proxies: [client]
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
metadata: { name: corp }
spec:
  parentRefs: [{ group: networking.istio.io, kind: ServiceEntry, name: corp, port: 80 }]
  rules:
    - timeouts: { request: 3s }
      backendRefs: [{ group: networking.istio.io, kind: Hostname, name: api.corp.test, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: corp }
spec:
  parentRefs: [{ group: networking.istio.io, kind: ServiceEntry, name: corp, port: 443 }]
  hostnames: [api.corp.test]
  rules:
    - backendRefs: [{ name: web, port: 443 }]
