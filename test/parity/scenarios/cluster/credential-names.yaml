proxies: [istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: door, namespace: istio-system }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { name: qualified, number: 443, protocol: HTTPS }
      hosts: [qualified.corp.test]
      tls: { mode: MUTUAL, credentialName: "kubernetes://istio-system/site" }
    - port: { name: granted, number: 443, protocol: HTTPS }
      hosts: [granted.corp.test]
      tls: { mode: SIMPLE, credentialName: "kubernetes-gateway://default/site" }
    - port: { name: roots, number: 443, protocol: HTTPS }
      hosts: [roots.corp.test]
      tls: { mode: MUTUAL, credentialName: site, caCertCredentialName: "configmap://default/roots" }
    - port: { name: external, number: 443, protocol: HTTPS }
      hosts: [external.corp.test]
      tls: { mode: SIMPLE, credentialName: "sds://site" }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { tls: { mode: SIMPLE, credentialName: "configmap://default/roots" } }
