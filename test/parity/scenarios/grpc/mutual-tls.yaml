proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }, grpc-v1]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: grpc }
spec:
  mtls: { mode: STRICT }
