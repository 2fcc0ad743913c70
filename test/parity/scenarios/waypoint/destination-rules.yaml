# Hashing with no route, pools, outlier detection, port settings and the PROXY protocol.
ambient: true
proxies: [waypoint]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    loadBalancer: { consistentHash: { httpHeaderName: x-user } }
    connectionPool: { tcp: { maxConnections: 9 }, http: { h2UpgradePolicy: UPGRADE } }
    outlierDetection: { consecutive5xxErrors: 3 }
    portLevelSettings: [{ port: { number: 9000 }, loadBalancer: { simple: RANDOM } }]
  subsets: [{ name: v1, labels: { version: v1 }, trafficPolicy: { loadBalancer: { simple: ROUND_ROBIN } } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: grpc }
spec:
  host: grpc
  trafficPolicy: { proxyProtocol: { version: V2 }, tls: { mode: ISTIO_MUTUAL } }
