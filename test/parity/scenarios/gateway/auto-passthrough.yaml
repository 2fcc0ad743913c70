# An east-west gateway.
proxies: [istio-system/ingress]
known:
  - { reason: emptied-localities, at: "*endpoints[outbound_.*].endpoints", luff: absent }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 15443, name: tls, protocol: TLS }
      hosts: ["*.default.svc.cluster.local"]
      tls: { mode: AUTO_PASSTHROUGH }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { connectionPool: { tcp: { idleTimeout: 30s, maxConnectionDuration: 1h } } }
  subsets: [{ name: v1, labels: { version: v1 } }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny, namespace: istio-system }
spec:
  selector: { matchLabels: { istio: ingressgateway } }
  action: DENY
  rules: [{ from: [{ source: { ipBlocks: [192.0.2.0/24] } }] }]
