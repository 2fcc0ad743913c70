proxies: [web-v1]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  mtls: { mode: STRICT }
  portLevelMtls: { 8443: { mode: DISABLE }, 9000: { mode: PERMISSIVE } }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web }
spec:
  workloadSelector: { labels: { app: web } }
  ingress:
    - port: { number: 8443, name: https, protocol: HTTPS }
      defaultEndpoint: "127.0.0.1:8080"
      tls: { mode: SIMPLE, serverCertificate: /etc/tls/cert.pem, privateKey: /etc/tls/key.pem }
