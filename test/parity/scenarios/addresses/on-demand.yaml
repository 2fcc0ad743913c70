ambient: true
proxies:
  - { pod: istio-system/ztunnel, onDemand: [/10.96.0.10, /10.244.0.8, default/grpc.default.svc.cluster.local, /192.0.2.9] }
