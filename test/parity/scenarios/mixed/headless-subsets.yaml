# A StatefulSet with subsets, strict mutual TLS and DNS capture. One pod takes another subdomain.
proxies: [{ pod: client, metadata: { DNS_CAPTURE: "true" } }, istio-system/ingress]
pods:
  - { name: db-0, labels: { app: db, role: primary }, serviceAccount: db, hostname: db-0, subdomain: db }
  - { name: db-1, labels: { app: db, role: replica }, serviceAccount: db, hostname: db-1, subdomain: elsewhere }
known:
  - { reason: workload-peer-mode, at: "* clusters[outbound|8008|*].transportSocket*", luff: absent }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec:
  clusterIP: None
  selector: { app: db }
  ports: [{ name: tcp, port: 5432 }, { name: http, port: 8008 }]
---
apiVersion: v1
kind: Service
metadata: { name: db-read }
spec:
  selector: { app: db }
  ports: [{ name: tcp, port: 5432 }]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: db }
spec:
  selector: { matchLabels: { app: db } }
  mtls: { mode: STRICT }
  portLevelMtls: { 8008: { mode: DISABLE } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: db }
spec:
  host: db
  subsets:
    - { name: primary, labels: { role: primary } }
    - { name: replica, labels: { role: replica }, trafficPolicy: { loadBalancer: { simple: ROUND_ROBIN } } }
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: db }
spec:
  hosts: [db-read]
  tcp: [{ route: [{ destination: { host: db, subset: replica, port: { number: 5432 } } }] }]
