proxies: [client, { pod: web-v1, metadata: { HTTP_PROXY_PORT: "15003" } }]
meshConfig: { proxyHttpPort: 15002 }
known:
  - { reason: http-proxy-ports, at: "* routes[*].ignorePortInHostMatching", istiod: true, luff: absent }
