/** The settings under which Istio's expected pods were made, by the expected file. Any other is of its namesake, on defaults. */
const proxy = (values) => ({ values: { global: { proxy: values } } });
const global = (values) => ({ values: { global: values } });
const cni = (provider = "default") => ({ values: { pilot: { cni: { enabled: true, provider } } } });
const limits = (resources) => proxy({ resources });
const defaultConfig = (config) => ({ mesh: { defaultConfig: config } });

const HELLO = { input: "hello" };
const TPROXY = defaultConfig({ interceptionMode: "TPROXY" });
const HOLD = proxy({ holdApplicationUntilProxyStarts: true });
const NOT_NATIVE = { options: { nativeSidecars: false } };
const SLOW = proxy({
  statusPort: 123,
  readinessInitialDelaySeconds: 100,
  readinessPeriodSeconds: 200,
  readinessFailureThreshold: 300,
});
const SECRET = global({ imagePullSecrets: ["barSecret"] });
const NO_CPU = limits({ limits: { cpu: null, memory: "500Mi" }, requests: { cpu: null, memory: "150Mi" } });
const RANGE = "1000620000/10000";
const OPENSHIFT = {
  ...cni(),
  options: { openShift: true },
  resources: [
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: {
        name: "test-ns",
        annotations: { "openshift.io/sa.scc.uid-range": RANGE, "openshift.io/sa.scc.supplemental-groups": RANGE },
      },
    },
  ],
};
const OTEL = {
  service: "otel.observability.svc.cluster.local",
  port: 4317,
  serviceAttributeEnrichment: "OTEL_SEMANTIC_CONVENTIONS",
};

export const SETTINGS = {
  "hello.yaml.cni": { ...HELLO, values: { ...cni().values, global: { network: "network1" } } },
  "hello.yaml.proxyImageName": { ...HELLO, ...proxy({ image: "proxyTest" }) },
  "hello.yaml.proxyInitImageName": { ...HELLO, ...global({ proxy_init: { image: "proxyInitTest" } }) },
  "hello-tproxy.yaml": { ...HELLO, ...TPROXY },
  "hello-always.yaml": { ...HELLO, ...global({ imagePullPolicy: "Always" }) },
  "hello-never.yaml": { ...HELLO, ...global({ imagePullPolicy: "Never" }) },
  "hello-image-secrets-in-values.yaml": { ...HELLO, ...SECRET },
  "hello-template-in-values.yaml": HELLO,
  "hello-mount-mtls-certs.yaml": { ...HELLO, ...global({ mountMtlsCerts: true }) },
  "hello-cncf-networks.yaml": { ...HELLO, ...cni("multus") },
  "hello.proxyHoldsApplication.yaml": { ...HELLO, ...HOLD },
  "hello-fips-140-3.yaml": { ...HELLO, options: { compliancePolicy: "fips-140-3" } },
  "hello-multiple-image-secrets.yaml": { input: "hello-image-pull-secret", ...SECRET },
  "hello-existing-cncf-networks.yaml": cni("multus"),
  "hello-existing-cncf-networks-json.yaml": cni("multus"),
  "hello-probes.proxyHoldsApplication.yaml": { input: "hello-probes", ...HOLD },
  "hello-probes-noProxyHoldApplication-ProxyConfig.yaml": HOLD,
  "hello-probes-localhost.yaml": { mesh: { inboundTrafficPolicy: { mode: "LOCALHOST" } } },
  "hello-tracing-disabled.yaml": defaultConfig({ tracing: {} }),
  "hello-otel-semconv.yaml": { mesh: { extensionProviders: [{ name: "otel", opentelemetry: OTEL }] } },
  "hello-openshift.yaml": OPENSHIFT,
  "hello-openshift-custom-injection.yaml": OPENSHIFT,
  "hello-openshift-tproxy.yaml": OPENSHIFT,
  "format-duration.yaml": defaultConfig({ drainDuration: "23s" }),
  "traffic-params.yaml": proxy({
    includeIPRanges: "127.0.0.1/24,10.96.0.1/24",
    excludeIPRanges: "10.96.0.2/24,10.96.0.3/24",
    excludeInboundPorts: "4,5,6",
    statusPort: 0,
  }),
  "traffic-annotations.yaml": defaultConfig({
    proxyMetadata: { ISTIO_META_TLS_CLIENT_KEY: "/etc/identity/client/keys/client-key.pem" },
  }),
  "status_params.yaml": SLOW,
  "kubevirtInterfaces.yaml": SLOW,
  "reroute-virtual-interfaces.yaml": SLOW,
  "merge-probers.yaml": HOLD,
  "proxy-override-runas.yaml.cni": { input: "proxy-override-runas", ...cni() },
  "proxy-override-runas.yaml.tproxy": { input: "proxy-override-runas", ...TPROXY },
  "proxy-override-args-native.yaml": { input: "proxy-override-args" },
  "proxy-resources-null.yaml": NO_CPU,
  "proxy-resources-null-no-init.yaml": NO_CPU,
  "proxy-resources-zero.yaml": limits({
    limits: { cpu: "0", memory: "500Mi" },
    requests: { cpu: "0", memory: "150Mi" },
  }),
  "proxy-resources-memory-null.yaml": limits({
    limits: { cpu: "100m", memory: null },
    requests: { cpu: "50m", memory: null },
  }),
  "proxy-resources-mixed-null.yaml": limits({
    limits: { cpu: null, memory: "500Mi", "ephemeral-storage": null },
    requests: { cpu: "100m", memory: null, "ephemeral-storage": "1Gi" },
  }),
  ...Object.fromEntries(
    ["hello", "cronjob", "daemonset", "job", "pod", "replicaset", "statefulset", "native-sidecar"].map((input) => [
      `${input}-old-version.yaml`,
      { input, ...NOT_NATIVE },
    ]),
  ),
};

/** The expected files that a custom template made, with that template's name. */
export const CUSTOM = {
  "custom-template.yaml": "custom",
  "sidecar-spire.yaml": "spire",
  "gateway-spire.yaml": "spire",
};
