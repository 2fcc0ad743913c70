ambient: true
proxies: [sidecar, istio-system/ingress]
meshConfig:
  accessLogFile: /dev/stdout
  hboneIdleTimeout: 90s
  connectTimeout: 3s
  trustDomainAliases: [old.example]
  enableAutoMtls: false
