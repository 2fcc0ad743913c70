proxies:
  - { pod: client, metadata: { TLS_CLIENT_CERT_CHAIN: /etc/certs/chain.pem, TLS_CLIENT_KEY: /etc/certs/key.pem, TLS_CLIENT_ROOT_CERT: /etc/certs/root.pem, TLS_SERVER_CERT_CHAIN: /etc/certs/chain.pem, TLS_SERVER_KEY: /etc/certs/key.pem, TLS_SERVER_ROOT_CERT: /etc/certs/root.pem } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api }
spec:
  hosts: [api.corp.test]
  ports: [{ name: http, number: 80, protocol: HTTP, targetPort: 443 }, { name: h2, number: 81, protocol: HTTP2 }]
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api }
spec:
  host: api.corp.test
  trafficPolicy: { tls: { mode: MUTUAL, clientCertificate: /cert.pem, privateKey: /key.pem } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }
