proxies: [client]
pods: [{ name: web-v3, labels: { app: web, istio.io/draining: "true" }, serviceAccount: web }]
