# Routes to ExternalName Services, inside and outside the mesh.
proxies: [client, istio-system/ingress]
known:
  - { reason: lost-hash-key, at: "*.routes[1].route.hashPolicy", istiod: absent }
  - { reason: lost-hash-key, at: "*.routes[1].*.retryHostPredicate", luff: absent }
---
apiVersion: v1
kind: Service
metadata: { name: inside }
spec:
  type: ExternalName
  externalName: api.other.svc.cluster.local
  ports: [{ name: http, port: 80 }]
---
apiVersion: v1
kind: Service
metadata: { name: outside }
spec:
  type: ExternalName
  externalName: pay.corp.test
  ports: [{ name: http, port: 80 }]
---
apiVersion: v1
kind: Service
metadata: { name: unknown }
spec:
  type: ExternalName
  externalName: nowhere.corp.test
  ports: [{ name: http, port: 80 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  resolution: DNS
  ports: [{ number: 80, name: http, protocol: HTTP, targetPort: 443 }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay }
spec:
  host: pay.corp.test
  trafficPolicy: { tls: { mode: SIMPLE }, loadBalancer: { consistentHash: { useSourceIp: true } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: inside }
spec:
  host: inside
  trafficPolicy: { tls: { mode: DISABLE }, loadBalancer: { consistentHash: { httpHeaderName: x-user } } }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  gateways: [mesh, edge]
  http:
    - { match: [{ uri: { prefix: /in } }], route: [{ destination: { host: inside } }], mirror: { host: outside } }
    - { match: [{ uri: { prefix: /out } }], route: [{ destination: { host: outside } }] }
    - { route: [{ destination: { host: unknown } }] }
