proxies: [client, istio-system/ingress]
meshConfig: { tlsDefaults: { ecdhCurves: [P-256], cipherSuites: [ECDHE-RSA-AES128-GCM-SHA256] } }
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
  trafficPolicy: { tls: { mode: SIMPLE } }
  subsets:
    - { name: named, trafficPolicy: { tls: { mode: SIMPLE, sni: a.corp.test, subjectAltNames: [b.corp.test], caCertificates: /ca.pem, caCrl: /crl.pem } } }
    - { name: unchecked, trafficPolicy: { tls: { mode: SIMPLE, insecureSkipVerify: true } } }
    - { name: mutual, trafficPolicy: { tls: { mode: MUTUAL, clientCertificate: /cert.pem, privateKey: /key.pem } } }
    - { name: mesh, trafficPolicy: { tls: { mode: ISTIO_MUTUAL, sni: gateway.corp.test, subjectAltNames: ["spiffe://cluster.local/ns/a/sa/b"] } } }
