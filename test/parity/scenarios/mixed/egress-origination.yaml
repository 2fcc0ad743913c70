# An egress gateway originates TLS for callers whose Sidecar blocks unknown hosts.
proxies: [client, istio-system/egress]
pods: [{ name: egress, namespace: istio-system, proxy: router, labels: { istio: egressgateway }, serviceAccount: egress }]
---
apiVersion: v1
kind: Service
metadata: { name: egress, namespace: istio-system }
spec:
  selector: { istio: egressgateway }
  ports: [{ name: http2, port: 80, targetPort: 8080 }, { name: https, port: 443, targetPort: 8443 }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: default }
spec:
  outboundTrafficPolicy: { mode: REGISTRY_ONLY }
  egress: [{ hosts: [./pay.corp.test] }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  resolution: DNS
  ports: [{ number: 80, name: http, protocol: HTTP }, { number: 443, name: https, protocol: HTTPS }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: egress }
spec:
  selector: { istio: egressgateway }
  servers: [{ port: { number: 443, name: https, protocol: HTTPS }, hosts: [pay.corp.test], tls: { mode: ISTIO_MUTUAL } }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: egress }
spec:
  host: egress.istio-system.svc.cluster.local
  subsets:
    - name: pay
      trafficPolicy: { portLevelSettings: [{ port: { number: 443 }, tls: { mode: ISTIO_MUTUAL, sni: pay.corp.test } }] }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: pay, namespace: istio-system }
spec:
  host: pay.corp.test
  exportTo: [.]
  trafficPolicy:
    portLevelSettings: [{ port: { number: 443 }, tls: { mode: MUTUAL, credentialName: pay, sni: pay.corp.test } }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: pay }
spec:
  hosts: [pay.corp.test]
  gateways: [mesh, egress]
  http:
    - match: [{ gateways: [mesh], port: 80 }]
      route: [{ destination: { host: egress.istio-system.svc.cluster.local, subset: pay, port: { number: 443 } } }]
    - match: [{ gateways: [egress], port: 443 }]
      route: [{ destination: { host: pay.corp.test, port: { number: 443 } } }]
