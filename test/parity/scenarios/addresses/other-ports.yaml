ambient: true
proxies: [istio-system/ztunnel]
known:
  - { reason: ztunnel-udp-ports, at: "*.ports[8125]", luff: absent }
  - { reason: ztunnel-redis-port, at: "*.ports[6379].appProtocol", istiod: absent }
---
apiVersion: v1
kind: Service
metadata: { name: dns }
spec:
  clusterIP: 10.96.0.20
  selector: { app: web }
  ports: [{ name: statsd, port: 8125, protocol: UDP }, { name: redis, port: 6379 }]
