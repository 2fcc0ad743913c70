# What a gateway's node asks of its listeners.
proxies:
  - pod: istio-system/ingress
    metadata: { UNPRIVILEGED_POD: "true", HTTP10: "1", IDLE_TIMEOUT: 90s, OUTBOUND_LISTENER_EXACT_BALANCE: "true" }
    config: { proxyHeaders: { attemptCount: { disabled: true }, xForwardedHost: { enabled: true } } }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 80, name: http, protocol: HTTP }
      hosts: ["*.example.com"]
    - port: { number: 31400, name: tcp, protocol: TCP }
      hosts: ["*"]
    - port: { number: 81, name: privileged, protocol: HTTP }
      hosts: ["*"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: all }
spec:
  hosts: ["*.example.com"]
  gateways: [default/edge]
  http:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 80 } } }]
  tcp:
    - route: [{ destination: { host: web.default.svc.cluster.local, port: { number: 9000 } } }]
