import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";
import { logProvider, traceProvider } from "./arbitraries-providers.ts";

const mode = seldom(pick("CLIENT", "SERVER", "CLIENT_AND_SERVER"));
const match = seldom(fc.record({ mode }));
const flag = seldom(fc.boolean());
const providers = (name) => maybe(some(fc.record({ name }), 2));
const selector = maybe(fc.record({ matchLabels: any.selector }));
const metadata = { name: any.ruleName, namespace: any.namespace };
const rules = (fields) => maybe(fc.array(fc.record(fields), { maxLength: 2 }));

export const Telemetry = manifest("telemetry.istio.io/v1", "Telemetry", metadata, {
  spec: fc.record({
    selector,
    accessLogging: rules({
      match,
      providers: providers(logProvider),
      disabled: flag,
      filter: seldom(pick({ expression: "response.code >= 400" }, { expression: "request.path.matches('^/a')" })),
    }),
    tracing: rules({
      match,
      providers: providers(traceProvider),
      randomSamplingPercentage: maybe(pick(0, 12.5, 100)),
      disableSpanReporting: flag,
      disableContextPropagation: flag,
      useRequestIdForTraceSampling: flag,
      enableIstioTags: flag,
      customTags: seldom(pick({ a: { header: { name: "x-a" } } }, { b: { formatter: { value: "%PROTOCOL%" } } })),
    }),
    metrics: rules({
      providers: providers(pick("prometheus", "absent")),
      reportingInterval: seldom(pick("10s")),
      overrides: rules({
        match: maybe(fc.record({ mode, metric: maybe(pick("ALL_METRICS", "REQUEST_COUNT")) })),
        disabled: flag,
        tagOverrides: seldom(pick({ a: { value: "request.host" } }, { a: { operation: "REMOVE" } })),
      }),
    }),
  }),
});

const placement = {
  selector,
  phase: maybe(pick("AUTHN", "AUTHZ", "STATS")),
  priority: seldom(pick(-1, 0, 10)),
  match: seldom(some(fc.record({ mode, ports: maybe(some(fc.record({ number: any.portNumber }), 2)) }), 2)),
};

// No module is a file, which a real Envoy would look for.
const wasm = {
  url: pick("oci://registry.corp.test/plugin:1", "https://files.corp.test/plugin.wasm"),
  type: seldom(pick("HTTP", "NETWORK")),
  failStrategy: maybe(pick("FAIL_CLOSE", "FAIL_OPEN", "FAIL_RELOAD")),
  imagePullSecret: seldom(any.ruleName),
  pluginConfig: seldom(pick({ b: 1, a: ["x"] })),
  vmConfig: seldom(pick({ env: [{ name: "A", value: "a" }] }, { env: [{ name: "B", valueFrom: "HOST" }] })),
};

export const WasmPlugin = manifest("extensions.istio.io/v1alpha1", "WasmPlugin", metadata, {
  spec: fc.record({ ...placement, ...wasm }),
});

export const TrafficExtension = manifest("extensions.istio.io/v1alpha1", "TrafficExtension", metadata, {
  spec: fc.oneof(
    fc.record({ ...placement, wasm: fc.record(wasm) }),
    fc.record({ ...placement, lua: pick({ inlineCode: "function envoy_on_request(handle) end" }) }),
  ),
});
