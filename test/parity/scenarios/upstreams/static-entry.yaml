proxies: [client, istio-system/ingress]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: db }
spec:
  hosts: [db.corp.test]
  addresses: [192.0.2.1]
  location: MESH_INTERNAL
  ports: [{ name: tcp, number: 5432, protocol: TCP, targetPort: 15432 }]
  resolution: STATIC
  subjectAltNames: ["spiffe://cluster.local/ns/default/sa/listed"]
  endpoints:
    - { address: 198.51.100.1, weight: 3, locality: east/b, serviceAccount: db }
    - { address: 198.51.100.2, ports: { tcp: 25432 }, labels: { security.istio.io/tlsMode: istio } }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: socket }
spec:
  hosts: [socket.corp.test]
  ports: [{ name: http, number: 8000, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: "unix:///run/app.sock" }]
