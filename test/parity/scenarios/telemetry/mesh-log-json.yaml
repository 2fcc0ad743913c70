# The default JSON format and the bootstrap's log service, with no listener log.
proxies: [web-v1]
meshConfig:
  accessLogFile: /dev/stdout
  accessLogEncoding: JSON
  disableEnvoyListenerLog: true
  enableEnvoyAccessLogService: true
