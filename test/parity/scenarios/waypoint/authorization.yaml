# Each kind of target, and policies that a waypoint ignores.
ambient: true
proxies: [waypoint]
known:
  - { reason: tunnelled-source-address, at: "*.directRemoteIp", luff: absent }
  - { reason: tunnelled-source-address, at: "*.filterState", istiod: absent }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: v1
kind: Namespace
metadata: { name: other, labels: { istio.io/use-waypoint: waypoint, istio.io/use-waypoint-namespace: default } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: ["pay.corp.test"]
  ports: [{ name: http, number: 80, protocol: HTTP }]
  addresses: [10.8.0.1]
  resolution: DNS
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: class, namespace: istio-system }
spec:
  targetRefs: [{ kind: GatewayClass, group: gateway.networking.k8s.io, name: istio-waypoint }]
  action: DENY
  rules: [{ from: [{ source: { notNamespaces: [default, other] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: gateway }
spec:
  targetRefs: [{ kind: Gateway, group: gateway.networking.k8s.io, name: waypoint }]
  action: AUDIT
  rules: [{ to: [{ operation: { methods: [POST] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: web }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  rules:
    - { from: [{ source: { principals: [cluster.local/ns/default/sa/client] } }], to: [{ operation: { paths: [/open/*] } }] }
    - { from: [{ source: { serviceAccounts: [other/api] } }] }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: api, namespace: other }
spec:
  targetRefs: [{ kind: Service, group: "", name: api }]
  rules: [{ from: [{ source: { ipBlocks: [10.244.0.0/24] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: pay }
spec:
  targetRefs: [{ kind: ServiceEntry, group: networking.istio.io, name: pay }]
  rules: [{ to: [{ operation: { methods: [GET] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: untargeted }
spec:
  action: DENY
  rules: [{ to: [{ operation: { ports: ["1"] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: elsewhere, namespace: other }
spec:
  targetRefs: [{ kind: Service, group: "", name: web }]
  action: DENY
  rules: [{}]
