# Holds what runtimes tend to treat differently: text beyond ASCII, times, fractions, IPv6 and regular expressions.
apiVersion: v1
kind: Service
metadata: { name: till, namespace: shop, creationTimestamp: 2024-01-01T00:00:00Z }
spec:
  clusterIP: 10.96.0.1
  selector: { app: till }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: tcp-db, port: 5432 }
    - { name: sniffed, port: 9000 }
---
apiVersion: v1
kind: Pod
metadata:
  name: pod-a
  namespace: shop
  labels: { app: till, version: v1, security.istio.io/tlsMode: istio }
spec:
  containers: [{ name: app, image: app }, { name: istio-proxy, image: proxy }]
status:
  phase: Running
  podIP: 10.1.0.1
  podIPs: [{ ip: 10.1.0.1 }, { ip: "FD00:0001:0:0:0:0:0:1" }]
  conditions: [{ type: Ready, status: "True" }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: till, namespace: shop, creationTimestamp: "2024-06-01T02:00:00+02:00" }
spec:
  host: till
  trafficPolicy:
    connectionPool: { tcp: { connectTimeout: 1.5s } }
  subsets:
    - { name: v1, labels: &v1 { version: v1 } }
    - { name: same, labels: *v1 }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: till, namespace: shop }
spec:
  hosts: [till]
  http:
    - match: [{ uri: { regex: "/café/[0-9]+" } }]
      directResponse: { status: 503, body: { string: "Fermé ⛵ 𝄞" } }
    - match: [{ uri: { exact: /logo } }]
      directResponse: { status: 200, body: { bytes: "/wD+" } }
    - fault: { delay: { fixedDelay: 1m0.007s, percentage: { value: 33.3 } } }
      route:
        - { destination: { host: till, subset: v1, port: { number: 80 } }, weight: 75 }
        - { destination: { host: till, subset: same, port: { number: 80 } }, weight: 25 }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: corp, namespace: shop }
spec:
  hosts: ["*.corp.test"]
  addresses: ["fd00:96::77/64", 192.0.2.0/24]
  ports: [{ name: tls, number: 443, protocol: TLS }]
  resolution: NONE
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: till, namespace: shop }
spec:
  action: DENY
  rules:
    - from: [{ source: { notNamespaces: ["café.*"], ipBlocks: ["FD00:1::7/64"] } }]
      to: [{ operation: { paths: ["/admin/{*}/{**}", "/⛵*"] } }]
      when: [{ key: "request.auth.claims[realm][rôles]", notValues: ["𝄞"] }]
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: vm, namespace: shop }
spec: { address: 10.2.0.1, labels: { app: till } }
