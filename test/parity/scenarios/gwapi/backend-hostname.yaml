proxies: [client]
known:
  - reason: backend-hostname
    at: "* clusters[outbound|80||web.default.svc.cluster.local].*.matchSubjectAltNames"
    istiod: absent
    luff: [{ exact: web.test }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: web }
spec:
  targetRefs: [{ group: "", kind: Service, name: web, sectionName: http }]
  validation: { hostname: web.test, wellKnownCACertificates: System }
