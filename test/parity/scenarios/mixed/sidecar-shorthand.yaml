# A Sidecar's endpoint with no address.
proxies: [web-v1]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  ingress: [{ port: { number: 8080, name: http, protocol: HTTP }, defaultEndpoint: ":9090" }]
