# A Sidecar that hides the collector.
proxies: [client]
meshConfig:
  defaultProviders: { tracing: [zipkin] }
  extensionProviders: [{ name: zipkin, zipkin: { service: collector.watch.svc.cluster.local, port: 9411 } }]
known:
  - { reason: hidden-collector, at: "default/client *[outbound|9411||collector.watch.svc.cluster.local]", istiod: absent }
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: narrow }
spec:
  egress: [{ hosts: [./*] }]
---
apiVersion: v1
kind: Service
metadata: { name: collector, namespace: watch }
spec:
  clusterIP: 10.96.0.50
  selector: { app: collector }
  ports: [{ name: grpc, port: 4317 }, { name: http, port: 9411 }]
