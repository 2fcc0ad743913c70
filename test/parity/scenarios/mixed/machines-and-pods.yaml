# A Service of pods and machines, with failover, a canary and a mesh-wide Sidecar.
proxies: [client, web-v2]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default, namespace: istio-system }
spec:
  egress: [{ hosts: [./*, istio-system/*] }]
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: web-vm }
spec:
  address: 10.9.0.1
  labels: { app: web, version: v1, security.istio.io/tlsMode: istio }
  serviceAccount: machine
  locality: west/c
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: default, namespace: istio-system }
spec:
  mtls: { mode: STRICT }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { outlierDetection: { consecutive5xxErrors: 2 } }
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web.default.svc.cluster.local]
  http:
    - match: [{ sourceLabels: { app: client }, port: 80 }]
      mirror: { host: api.other.svc.cluster.local }
      route: [{ destination: { host: web, subset: v1 }, weight: 90 }, { destination: { host: web, subset: v2 }, weight: 10 }]
  tls: [{ match: [{ sniHosts: [web.default.svc.cluster.local] }], route: [{ destination: { host: web, subset: v2 } }] }]
