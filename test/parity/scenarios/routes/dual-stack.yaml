proxies: [{ pod: both, config: { proxyMetadata: { ISTIO_DUAL_STACK: "true" } } }, six]
known:
  - { reason: listener-per-address, at: "default/both listeners[10.96.0.20_5432].additionalAddresses", luff: absent }
  - { reason: listener-per-address, at: "default/both listeners[fd00:96::20_5432]", istiod: absent }
  - { reason: other-family-listeners, at: "default/six listeners[10.96.*]", luff: absent }
  - { reason: single-stack-caller, at: "default/six endpoints[*].lbEndpoints[10.244.1.1 *]", luff: absent }
  - { reason: single-stack-caller, at: "default/six endpoints[*].lbEndpoints[fd00:244::1 *]", istiod: absent }
pods:
  - { name: both, labels: { app: both }, addresses: [10.244.1.1, "fd00:244::1"] }
  - { name: six, labels: { app: both }, addresses: ["fd00:244::2"] }
---
apiVersion: v1
kind: Service
metadata: { name: both }
spec:
  clusterIP: 10.96.0.20
  clusterIPs: [10.96.0.20, "fd00:96::20"]
  ipFamilies: [IPv4, IPv6]
  ipFamilyPolicy: RequireDualStack
  selector: { app: both }
  ports: [{ name: http, port: 8080 }, { name: tcp, port: 5432 }]
