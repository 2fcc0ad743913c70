ambient: true
proxies: [sidecar]
---
apiVersion: v1
kind: Service
metadata: { name: sidecar }
spec: { clusterIP: 10.96.0.20, selector: { app: sidecar }, ports: [{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 9000 }, { name: any, port: 7000 }] }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: sidecar }
spec: { selector: { matchLabels: { app: sidecar } }, mtls: { mode: STRICT }, portLevelMtls: { 9100: { mode: DISABLE } } }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny }
spec:
  action: DENY
  rules: [{ from: [{ source: { principals: [cluster.local/ns/default/sa/client] } }], to: [{ operation: { paths: [/admin] } }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: allow }
spec:
  selector: { matchLabels: { app: sidecar } }
  rules: [{ from: [{ source: { namespaces: [default] } }, { source: { serviceAccounts: [other/api] } }] }]
