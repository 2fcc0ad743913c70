import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { maybe, pick, seldom, some } from "./arbitraries-names.ts";

export const logProvider = pick("envoy", "file", "http-als", "tcp-als", "otel-als", "absent");
export const traceProvider = pick("zipkin", "otel", "datadog", "skywalking", "absent");

const collector = { service: fc.oneof(any.serviceHost, any.outsideHost), port: any.portNumber };
const headers = seldom(pick([{ name: "x-key", value: "one" }]));
const named = (name, kind, fields) => fc.record({ name: fc.constant(name), [kind]: fc.record(fields) });

const providers = fc.tuple(
  named("file", "envoyFileAccessLog", {
    logFormat: maybe(pick({ text: "%REQ_WITHOUT_QUERY(:PATH)%" }, { labels: { a: { b: "%DURATION%" } } })),
    omitEmptyValues: seldom(fc.boolean()),
  }),
  named("http-als", "envoyHttpAls", { ...collector, additionalRequestHeadersToLog: seldom(pick(["x-plan"])) }),
  named("tcp-als", "envoyTcpAls", collector),
  named("otel-als", "envoyOtelAls", { ...collector, logFormat: seldom(pick({ labels: { a: "%DURATION%" } })) }),
  named("zipkin", "zipkin", { ...collector, headers, maxTagLength: seldom(pick(64)) }),
  named("otel", "opentelemetry", { ...collector, http: maybe(fc.record({ path: pick("/v1/traces"), headers })) }),
  named("datadog", "datadog", collector),
  named("skywalking", "skywalking", collector),
);

/** Fields of a MeshConfig. */
export const providerSettings = fc.record({
  extensionProviders: providers,
  defaultProviders: fc.record({
    metrics: maybe(pick(["prometheus"])),
    accessLogging: seldom(some(logProvider, 2)),
    tracing: seldom(some(traceProvider, 1)),
  }),
  enableTracing: seldom(fc.boolean()),
  defaultConfig: seldom(
    pick(
      { proxyHeaders: { server: { disabled: true }, preserveHttp1HeaderCase: true, forwardedClientCert: "SANITIZE" } },
      { connectionSettings: { profile: "EDGE", httpMaxConcurrentStreams: 10 } },
      { gatewayTopology: { numTrustedProxies: 2 }, tracing: { sampling: 50 } },
    ),
  ),
});
