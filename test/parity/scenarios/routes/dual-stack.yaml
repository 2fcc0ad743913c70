proxies: [{ pod: both, config: { proxyMetadata: { ISTIO_DUAL_STACK: "true" } } }, six]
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
