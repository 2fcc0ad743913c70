proxies: [client]
meshConfig: { defaultHttpRetryPolicy: { attempts: 4, retryOn: "reset,502" } }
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
    - { match: [{ uri: { exact: /a } }], timeout: 1.5s, retries: { attempts: 3, perTryTimeout: 0.5s, retryOn: "5xx,503,429", backoff: 0.1s }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /b } }], retries: { attempts: 0 }, route: [{ destination: { host: web, subset: v1 } }] }
    - { match: [{ uri: { exact: /c } }], retries: { attempts: 1, retryRemoteLocalities: true, retryIgnorePreviousHosts: false }, route: [{ destination: { host: web, subset: v1 } }] }
    - { route: [{ destination: { host: web, subset: v2 } }] }
