proxies: [client, istio-system/ingress]
meshConfig: { h2UpgradePolicy: UPGRADE }
---
apiVersion: v1
kind: Service
metadata: { name: mixed }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 81 }, { name: unnamed, port: 82 }, { name: http2, port: 83 }, { name: tcp, port: 84 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: mixed }
spec:
  host: mixed
  subsets:
    - { name: up, trafficPolicy: { connectionPool: { http: { h2UpgradePolicy: UPGRADE } } } }
    - { name: plain, trafficPolicy: { connectionPool: { http: { h2UpgradePolicy: DO_NOT_UPGRADE } } } }
    - { name: client, trafficPolicy: { connectionPool: { http: { useClientProtocol: true, maxConcurrentStreams: 5 } } } }
