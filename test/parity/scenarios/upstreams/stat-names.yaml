proxies: [client, web-v1]
meshConfig:
  outboundClusterStatName: "%SERVICE%_%SERVICE_NAME%_%SERVICE_FQDN%_%SERVICE_PORT%_%SERVICE_PORT_NAME%_%SUBSET_NAME%"
  inboundClusterStatName: "in_%SERVICE%_%SERVICE_PORT_NAME%_%TARGET_PORT%"
known:
  - { reason: tcp-stat-patterns, at: "* listeners[*].filters[envoy.filters.network.tcp_proxy].typedConfig.statPrefix" }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  subsets: [{ name: v1, labels: { version: v1 } }]
