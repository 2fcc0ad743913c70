# Ports and subsets that balance otherwise than their host.
proxies: [client]
known:
  - { reason: lost-hash-key, at: "*[web.*].routes[0].route.hashPolicy", istiod: absent }
  - { reason: lost-hash-key, at: "*[web.*].routes[0].*.retryHostPredicate", luff: absent }
---
apiVersion: v1
kind: Service
metadata: { name: cart }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80 }, { name: http-admin, port: 81 }, { name: http-other, port: 82 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: cart }
spec:
  host: cart
  trafficPolicy:
    loadBalancer: { consistentHash: { httpCookie: { name: cart, ttl: 60s } } }
    portLevelSettings:
      - { port: { number: 81 }, loadBalancer: { simple: ROUND_ROBIN } }
      - { port: { number: 82 }, connectionPool: { tcp: { maxConnections: 1 } } }
  subsets:
    - { name: v1, labels: { version: v1 }, trafficPolicy: { loadBalancer: { simple: RANDOM } } }
    - { name: v2, labels: { version: v2 }, trafficPolicy: { connectionPool: { tcp: { maxConnections: 2 } } } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ uri: { prefix: /0 } }], route: [{ destination: { host: api.other.svc.cluster.local } }] }
    - { match: [{ uri: { prefix: /1 } }], route: [{ destination: { host: cart, subset: v1, port: { number: 80 } } }] }
    - { match: [{ uri: { prefix: /2 } }], route: [{ destination: { host: cart, subset: v2, port: { number: 81 } } }] }
    - { route: [{ destination: { host: cart, port: { number: 82 } } }] }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api }
spec:
  host: api.other.svc.cluster.local
  trafficPolicy: { portLevelSettings: [{ port: { number: 80 }, loadBalancer: { consistentHash: { useSourceIp: true } } }] }
