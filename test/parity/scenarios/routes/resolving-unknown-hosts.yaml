proxies: [client]
meshConfig: { outboundTrafficPolicy: { mode: ALLOW_ANY_DYNAMIC_DNS } }
