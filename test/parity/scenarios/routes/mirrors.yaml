proxies: [client]
known:
  - { reason: whole-percents, at: "*.routes[2].*.defaultValue.numerator", istiod: 20, luff: 200000 }
  - { reason: whole-percents, at: "*.routes[2].*.defaultValue.denominator", istiod: absent, luff: MILLION }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  http:
    - { match: [{ uri: { exact: /a } }], mirror: { host: web, subset: v2 }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /b } }], mirror: { host: web, subset: v2 }, mirrorPercentage: { value: 2.5 }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /c } }], mirror: { host: web, subset: v2 }, mirrorPercent: 20, route: [{ destination: { host: web, subset: v1 } }] }
    - mirrors:
        - { destination: { host: api.other.svc.cluster.local } }
        - { destination: { host: web, subset: v2 }, percentage: { value: 50 } }
        - { destination: { host: web }, percentage: { value: 0 } }
      route: [{ destination: { host: web, subset: v1 } }]
