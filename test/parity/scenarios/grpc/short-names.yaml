proxies: [{ pod: grpc-client, dial: ["grpc:7070", "grpc.default:7070", "grpc.default.svc:7070", "api.other.svc.cluster.local:80"] }]
