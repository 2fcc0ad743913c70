proxies: [web-v1]
meshConfig: { inboundTrafficPolicy: { mode: LOCALHOST }, outboundTrafficPolicy: { mode: REGISTRY_ONLY } }
