apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: pay }
spec:
  mtls: { mode: STRICT }
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: payments, namespace: pay }
spec:
  selector:
    matchLabels: { app: payments }
  jwtRules:
    - issuer: https://login.pay.example
      jwks: '{"keys":[{"kty":"EC","x":"OD2wQk1oxDRkLik0xfMWDzRMK0YAqrKhk0W9WvJgAUo","y":"HAhbmvdPp-w1LgWoTnGlqWDOFRLAlCEJXRkweCW51IY","crv":"P-256","alg":"ES256"}]}'
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: payments, namespace: pay }
spec:
  selector:
    matchLabels: { app: payments }
  rules:
    - from:
        - source: { principals: [cluster.local/ns/pay/sa/web] }
      to:
        - operation: { methods: [POST], paths: [/charge] }
    - from:
        - source: { principals: [cluster.local/ns/pay/sa/web] }
      to:
        - operation: { methods: [POST], paths: [/refund] }
      when:
        - key: request.auth.claims[role]
          values: [support]
    - from:
        - source: { principals: [cluster.local/ns/pay/sa/reports] }
      to:
        - operation: { methods: [GET], paths: [/ledger/*] }
