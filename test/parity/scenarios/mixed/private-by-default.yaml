# The mesh exports nothing unless asked.
proxies: [client, other/api-v1, istio-system/ingress]
meshConfig: { defaultServiceExportTo: [.], defaultVirtualServiceExportTo: [.], defaultDestinationRuleExportTo: [.] }
---
apiVersion: v1
kind: Service
metadata: { name: shared, namespace: other, annotations: { networking.istio.io/exportTo: "default,istio-system" } }
spec:
  selector: { app: api }
  ports: [{ name: http, port: 8080 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay, namespace: other }
spec:
  hosts: [pay.corp.test]
  exportTo: ["*"]
  resolution: DNS
  ports: [{ number: 80, name: http, protocol: HTTP }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay, namespace: other }
spec:
  host: pay.corp.test
  trafficPolicy: { tls: { mode: SIMPLE } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: shared, namespace: other }
spec:
  host: shared
  exportTo: [default]
  subsets: [{ name: v1, labels: { version: v1 } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: all, namespace: istio-system }
spec:
  host: "*.local"
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: istio-system }
spec:
  selector: { istio: ingressgateway }
  servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shared, namespace: other }
spec:
  hosts: [shared, pay.corp.test]
  gateways: [mesh, istio-system/edge]
  exportTo: [default, istio-system]
  http:
    - { match: [{ uri: { prefix: /hidden } }], route: [{ destination: { host: api } }] }
    - { route: [{ destination: { host: shared, subset: v1, port: { number: 8080 } } }] }
