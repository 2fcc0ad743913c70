# The annotation that tells servers who called, and the names of statistics.
ambient: true
proxies: [waypoint]
meshConfig: { inboundClusterStatName: "%SERVICE%_%SERVICE_PORT%", accessLogFile: /dev/stdout }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint, annotations: { ambient.istio.io/xfcc-include-client-identity: "true" } }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
---
apiVersion: v1
kind: Namespace
metadata: { name: default, labels: { istio.io/use-waypoint: waypoint } }
