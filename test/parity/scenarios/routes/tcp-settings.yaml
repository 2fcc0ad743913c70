proxies: [web-v1]
meshConfig: { outboundClusterStatName: "%SERVICE%_%SUBSET_NAME%_%SERVICE_PORT%", inboundClusterStatName: "in_%SERVICE_FQDN%_%SERVICE_PORT_NAME%" }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    connectionPool: { tcp: { idleTimeout: 30s, maxConnectionDuration: 1h } }
    loadBalancer: { consistentHash: { useSourceIp: true } }
  subsets: [{ name: v1, labels: { version: v1 }, trafficPolicy: { loadBalancer: { simple: RANDOM } } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  tcp: [{ route: [{ destination: { host: web, subset: v1 } }] }]
