# Every header setting of ProxyConfig.
proxies:
  - web-v1
  - { pod: web-v2, config: { proxyHeaders: { server: { disabled: true } } } }
  - istio-system/ingress
meshConfig:
  defaultConfig:
    proxyHeaders:
      server: { value: shop }
      requestId: { disabled: true }
      attemptCount: { disabled: true }
      envoyDebugHeaders: { disabled: true }
      metadataExchangeHeaders: { mode: IN_MESH }
      preserveHttp1HeaderCase: true
      xForwardedHost: { enabled: true }
      xForwardedPort: { enabled: true }
      forwardedClientCert: SANITIZE_SET
      setCurrentClientCertDetails: { subject: false, cert: true, chain: true, dns: false }
    gatewayTopology: { numTrustedProxies: 2, forwardClientCertDetails: FORWARD_ONLY }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }
    - { port: { number: 31400, name: tcp, protocol: TCP }, hosts: ["*"] }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: edge }
spec:
  hosts: ["*"]
  gateways: [edge]
  http: [{ route: [{ destination: { host: web, port: { number: 80 } } }] }]
  tcp: [{ route: [{ destination: { host: web, port: { number: 9000 } } }] }]
