# The mesh's default outlier detection, with a health threshold, and Services that ask for sessions.
proxies: [client, istio-system/ingress]
meshConfig: { defaultTrafficPolicy: { outlierDetection: { consecutive5xxErrors: 3, minHealthPercent: 40 } } }
pods: [{ name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, ready: false }]
known:
  - { reason: session-label, at: "* clusters[*sticky*].commonLbConfig.overrideHostStatus", luff: absent }
---
apiVersion: v1
kind: Service
metadata: { name: sticky, labels: { istio.io/persistent-session: cart } }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { loadBalancer: { simple: ROUND_ROBIN } }
