proxies: [client]
known:
  - { reason: whole-percents, at: "*.delay.percentage.numerator", istiod: 10, luff: 100000 }
  - { reason: whole-percents, at: "*.delay.percentage.denominator", istiod: absent, luff: MILLION }
  - { reason: whole-percents, at: "*.abort.percentage", istiod: absent, luff: { denominator: MILLION } }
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
    - { match: [{ uri: { exact: /a } }], fault: { delay: { fixedDelay: 7s, percentage: { value: 12.5 } } }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /b } }], fault: { abort: { grpcStatus: UNAVAILABLE, percentage: { value: 100 } } }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /c } }], fault: { delay: { fixedDelay: 1s, percent: 10 }, abort: { httpStatus: 500 } }, route: [{ destination: { host: web, subset: v1 } }] }
    - { fault: { delay: { fixedDelay: 1s } }, route: [{ destination: { host: web, subset: v2 } }] }
