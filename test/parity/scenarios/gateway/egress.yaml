# A sidecar sends an outside host through a gateway, which originates TLS.
proxies: [istio-system/ingress, client]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api }
spec:
  hosts: [api.example.com]
  resolution: DNS
  ports: [{ name: http, number: 80, protocol: HTTP }, { name: https, number: 443, protocol: HTTPS }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { number: 443, name: api, protocol: HTTPS }
      hosts: [api.example.com]
      tls:
        mode: ISTIO_MUTUAL
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: edge }
spec:
  host: istio-ingressgateway.istio-system.svc.cluster.local
  trafficPolicy: { tls: { mode: ISTIO_MUTUAL, sni: api.example.com } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api, namespace: istio-system }
spec:
  host: api.example.com
  exportTo: [.]
  trafficPolicy:
    portLevelSettings: [{ port: { number: 443 }, tls: { mode: SIMPLE, sni: api.example.com } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: api }
spec:
  hosts: [api.example.com]
  gateways: [mesh, edge]
  http:
    - match: [{ gateways: [mesh], port: 80 }]
      route: [{ destination: { host: istio-ingressgateway.istio-system.svc.cluster.local, port: { number: 443 } } }]
    - match: [{ gateways: [edge], port: 443 }]
      route: [{ destination: { host: api.example.com, port: { number: 443 } } }]
