# TLS origination with a Secret and the names to expect, from a gateway and from sidecars.
proxies: [istio-system/ingress, client]
known:
  - { reason: entry-names-replaced, at: "*[*bank.corp.test]*.autoSanValidation", istiod: true, luff: absent }
  - { reason: unselected-credential, at: "default/client clusters[*bank.corp.test]", luff: absent }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: [pay.corp.test, bank.corp.test]
  resolution: DNS
  subjectAltNames: [entry.corp.test]
  ports: [{ number: 443, name: http, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay, namespace: istio-system }
spec:
  host: pay.corp.test
  exportTo: [.]
  trafficPolicy: { tls: { mode: SIMPLE, credentialName: pay, subjectAltNames: [rule.corp.test] } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: bank }
spec:
  host: bank.corp.test
  trafficPolicy: { tls: { mode: SIMPLE, credentialName: bank } }
