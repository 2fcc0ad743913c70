proxies: [{ pod: grpc-client, dial: ["grpc.default.svc.cluster.local:7070"] }, grpc-v1]
