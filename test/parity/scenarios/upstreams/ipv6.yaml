proxies: [{ pod: six, metadata: { DNS_CAPTURE: "true" } }]
pods:
  - { name: six, labels: { app: six }, addresses: ["fd00:244::1"] }
  - { name: six-v1, labels: { app: sixes }, addresses: ["fd00:244::2"] }
known:
  - { reason: other-family-listeners, at: "default/six listeners[10.96.0.*]", luff: absent }
---
apiVersion: v1
kind: Service
metadata: { name: sixes }
spec:
  clusterIPs: ["fd00:96::20"]
  ipFamilies: [IPv6]
  selector: { app: sixes }
  ports: [{ name: tcp, port: 7000 }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: api }
spec:
  hosts: [api.corp.test]
  ports: [{ name: tcp, number: 7001, protocol: TCP }]
  resolution: DNS
