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
  # In ambient mode each Deployment's pod is captured. `enrol` gives a namespace a waypoint.
  - each: samples/bookinfo/platform/kube/bookinfo{,-dualstack}.yaml
    ambient: true
    proxies: [istio-system/ztunnel, sidecar]
  - each: samples/bookinfo/gateway-api/*.yaml
    with: [samples/bookinfo/platform/kube/bookinfo.yaml, samples/bookinfo/platform/kube/bookinfo-versions.yaml]
    ambient: true
    enrol: default
    proxies: [istio-system/ztunnel, waypoint]
  - each: samples/bookinfo/networking/{virtual-service-{all-v1,ratings-test-*,reviews-{50-v3,jason-v2-v3}},destination-rule-reviews,egress-rule-google-apis}.yaml
    with: [samples/bookinfo/platform/kube/bookinfo.yaml, samples/bookinfo/networking/destination-rule-all.yaml]
    ambient: true
    enrol: default
    proxies: [istio-system/ztunnel, waypoint, sidecar]
  - each: samples/{external/*,curl/curl,httpbin/httpbin,helloworld/helloworld}.yaml
    ambient: true
    enrol: default
    proxies: [istio-system/ztunnel, waypoint, sidecar]
  - each: samples/tcp-echo/{,gateway-api/}tcp-echo-20-v2.yaml
    with: [samples/tcp-echo/tcp-echo-services.yaml, samples/tcp-echo/gateway-api/tcp-echo-all-v1.yaml]
    ambient: true
    enrol: default
    proxies: [istio-system/ztunnel, waypoint]
known:
  testdata/networking.ingress-gateway.configs:
    - { reason: entry-address-domains, at: "*.domains[10.96.0.13]", istiod: absent }
  samples/bookinfo.platform.kube.bookinfo-dualstack:
    - &single-stack { reason: single-stack-caller, at: "istio-system/ingress endpoints*.additionalAddresses", luff: absent }
  samples/helloworld.helloworld-dual-stack: [*single-stack]
  samples/tcp-echo.tcp-echo-dual-stack:
    - *single-stack
    - { reason: listener-per-address, at: "default/tcp-echo-v1 listeners[10.96.1.6_900*]", istiod: absent }
    - { reason: listener-per-address, at: "default/tcp-echo-v1 listeners[fd00:96::6_900*].additionalAddresses", luff: absent }
  samples/multicluster.expose-services:
    - { reason: emptied-localities, at: "* endpoints[outbound_.*].endpoints", luff: absent }
  samples/multicluster.expose-istiod-https:
    - { reason: server-name-case, at: "* listeners[*].filterChains[ISTIOD-HOST.DOMAIN]", luff: absent }
    - { reason: server-name-case, at: "* listeners[*].filterChains[istiod-host.domain]", istiod: absent }
  testdata/config.rule-regex-route:
    - { reason: only-port, at: "* routes[80].*.route.cluster", istiod: outbound|80|v1|regex.extsvc.com, luff: outbound|9003|v1|regex.extsvc.com }
    - { reason: only-port, at: "* routes[80].*.decorator.operation", istiod: "regex.extsvc.com:80/*", luff: "regex.extsvc.com:9003/*" }
  testdata/config.se-example:
    - { reason: masked-block, at: "* listeners[0.0.0.0_27018].filterChains[192.192.192.192 24]", luff: absent }
    - { reason: masked-block, at: "* listeners[0.0.0.0_27018].filterChains[192.192.192.0 24]", istiod: absent }
  ambient-samples/external.aptget:
    - &no-address { reason: waypoint-headless-match, at: "*.rangeMatchers[0.0.0.0 32*]", luff: absent }
  ambient-samples/external.pypi: [*no-address]
  ambient-samples/external.github:
    - *no-address
    - { reason: waypoint-entry-addresses, at: "*.rangeMatchers[23.20.92.3 32]", luff: absent }
    - { reason: waypoint-entry-addresses, at: "*.rangeMatchers[13.229.188.59 *]", istiod: absent }
