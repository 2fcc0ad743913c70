proxies: [client, web-v1]
