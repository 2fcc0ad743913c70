# Scenarios from a checkout of Istio. Each file that `each` matches is one, on top of the cast and the files in `with`.
# The other fields are a scenario's header. Each Deployment becomes a pod of its name. A later group wins for a file.
groups:
  - each: samples/bookinfo/platform/kube/bookinfo{,-db,-dualstack,-ingress,-mysql}.yaml
    with: [samples/bookinfo/platform/kube/bookinfo.yaml]
    proxies: [productpage-v1, istio-system/ingress]
  - each: samples/bookinfo/networking/*.yaml
    with:
      - samples/bookinfo/platform/kube/bookinfo.yaml
      - samples/bookinfo/networking/bookinfo-gateway.yaml
      - samples/bookinfo/networking/destination-rule-all.yaml
    proxies: [productpage-v1, istio-system/ingress]
  - each: samples/bookinfo/gateway-api/*.yaml
    with: [samples/bookinfo/platform/kube/bookinfo.yaml, samples/bookinfo/platform/kube/bookinfo-versions.yaml]
    proxies: [productpage-v1]
  - each: samples/{bookinfo/policy,ratelimit}/*.yaml
    with: [samples/bookinfo/platform/kube/bookinfo.yaml, samples/bookinfo/networking/bookinfo-gateway.yaml]
    proxies: [productpage-v1, istio-system/ingress]
  - each: samples/{curl,extauthz,external,health-check}/*.yaml
    proxies: [client, { pod: web-v1, metadata: { DNS_CAPTURE: "true" } }]
  - each: samples/grpc-echo/grpc-echo.yaml
    proxies: [client, echo-grpc/echo-v1, { pod: grpc-client, dial: ["echo.echo-grpc.svc.cluster.local:7070"] }]
  - each: samples/helloworld/{.,gateway-api}/*.yaml
    with: [samples/helloworld/helloworld.yaml, samples/helloworld/gateway-api/helloworld-versions.yaml]
    proxies: [helloworld-v1, istio-system/ingress]
  - each: samples/httpbin/**/*.yaml
    with: [samples/httpbin/httpbin.yaml]
    proxies: [httpbin, istio-system/ingress]
  - each: samples/multicluster/*.yaml
    pods: [{ name: east-west, namespace: istio-system, proxy: router, labels: { istio: eastwestgateway } }]
    proxies: [istio-system/east-west]
  - each: samples/open-telemetry/*/telemetry.yaml
    with: [samples/open-telemetry/otel.yaml, samples/httpbin/httpbin-gateway.yaml]
    proxies: [web-v1, istio-system/ingress]
    meshConfig:
      extensionProviders:
        - { name: otel, envoyOtelAls: { service: opentelemetry-collector.default.svc.cluster.local, port: 4317 } }
        - { name: otel-tracing, opentelemetry: { service: opentelemetry-collector.default.svc.cluster.local, port: 4317 } }
  - each: samples/tcp-echo/*.yaml
    with: [samples/tcp-echo/tcp-echo-services.yaml, samples/tcp-echo/tcp-echo-all-v1.yaml]
    proxies: [tcp-echo-v1, istio-system/ingress]
  - each: samples/tcp-echo/gateway-api/*.yaml
    with: [samples/tcp-echo/tcp-echo-services.yaml, samples/tcp-echo/gateway-api/tcp-echo-all-v1.yaml]
    proxies: [client]
  - each: samples/websockets/route.yaml
    with: [samples/websockets/app.yaml]
    proxies: [tornado, istio-system/ingress]
  - each: tests/testdata/config/*.yaml
    pods:
      - { name: app, namespace: testns }
      - name: gateway
        namespace: testns
        proxy: router
        labels: { app: my-gateway-controller, istio: ingress }
    proxies: [testns/app, testns/gateway]
  - each: tests/testdata/config/none.yaml
    proxies: [{ pod: none/fortio, metadata: { INTERCEPTION_MODE: NONE } }]
  - each: tests/testdata/config/se-example{,-gw}.yaml
    pods:
      - { name: app, namespace: seexamples }
      - { name: app, namespace: exampleegressgw }
      - { name: egress, namespace: exampleegressgw, proxy: router, labels: { istio: egressgateway } }
    proxies: [seexamples/app, exampleegressgw/app, exampleegressgw/egress]
  - each: tests/testdata/networking/*/configs.yaml
    meshConfig: { rootNamespace: istio-config }
    pods:
      - { name: app, namespace: ns1 }
      - { name: app, namespace: consumerns, labels: { app: consumeronly } }
      - { name: app, namespace: istio-system, labels: { app: envoyfilter-test-app } }
    proxies: [ns1/app, consumerns/app, istio-system/app, istio-system/ingress]
known: {}
