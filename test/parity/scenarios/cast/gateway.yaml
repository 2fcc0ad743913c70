proxies: [istio-system/ingress]
