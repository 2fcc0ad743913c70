# The bootstrap's log service alone, with tracing and metrics off.
proxies: [web-v1]
meshConfig:
  enableEnvoyAccessLogService: true
  enableTracing: false
  defaultProviders: { metrics: [] }
