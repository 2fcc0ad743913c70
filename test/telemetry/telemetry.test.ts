import { describe, expect, test } from "vitest";
import { Link } from "../support/envoy-model.ts";
import { created, manifest, put, service } from "../support/mesh.ts";
import { chainsOf, COLLECTOR, envoyFilter, findingsOf, planeWith, telemetry, wasmPlugin } from "./support.ts";

const MANAGER = "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";
const TILL = "selector: { matchLabels: { app: till } }";
const PROVIDERS = `extensionProviders:
- { name: a, envoyFileAccessLog: { path: /a } }
- { name: b, envoyFileAccessLog: { path: /b } }
- { name: Zipkin, zipkin: { ${COLLECTOR} } }
- { name: lost, zipkin: { service: lost.watch.svc.cluster.local, port: 80 } }
`;

describe("access logs", () => {
  const logs = ({ accessLog = [] }) =>
    accessLog.map(({ typedConfig, filter }) =>
      [typedConfig.path, filter?.extensionFilter.typedConfig.expression].join(" ").trim(),
    );
  const A = "providers: [{ name: a }]";
  const B = "providers: [{ name: b }]";

  test.each([
    ["MeshConfig's, with no Telemetry", "", "", "", ["/mesh"], ["/mesh"]],
    ["the root's", `{ ${A} }`, "", "", ["/a"], ["/a"]],
    ["the narrowest that names providers", `{ ${A} }`, `{ ${B} }`, "", ["/b"], ["/b"]],
    ["by side", `{ ${A} }`, "", `{ ${B}, match: { mode: SERVER } }`, ["/a"], ["/b"]],
    ["disabled for one side", `{ ${A} }`, "{ disabled: true, match: { mode: CLIENT } }", "", [], ["/a"]],
    ["enabled again", `{ ${A} }`, "{ disabled: true }", "{ disabled: false }", ["/a"], ["/a"]],
    ["with an inherited filter", `{ ${A}, filter: { expression: x } }`, "{}", "", ["/a x"], ["/a x"]],
    ["with the filter dropped", `{ ${A}, filter: { expression: x } }`, `{ ${A} }`, "", ["/a"], ["/a"]],
    ["MeshConfig's, if no provider exists", "{ providers: [{ name: c }] }", "", "", ["/mesh"], ["/mesh"]],
  ])("are %s", (_, root, namespace, workload, client, server) => {
    const chains = chainsOf(
      planeWith(
        `${PROVIDERS}accessLogFile: /mesh`,
        telemetry("istio-system/root", `accessLogging: [${root}]`),
        telemetry("shop/all", `accessLogging: [${namespace}]`),
        telemetry("shop/one", `${TILL}, accessLogging: [${workload}]`),
      ),
    );
    expect([chains.client, chains.tcpOut.at(-1).typedConfig].map(logs)).toEqual([client, client]);
    expect([chains.server, chains.tcpIn.at(-1).typedConfig].map(logs)).toEqual([server, server]);
  });

  test("of a listener are for connections that no chain took, and pass the filter too", () => {
    const logging = telemetry("shop/all", `accessLogging: [{ ${A}, filter: { expression: x } }]`);
    const of = (mesh) => chainsOf(planeWith(PROVIDERS + mesh, logging)).listener("virtualInbound").accessLog;
    expect(of("")[0].filter.andFilter.filters.map(Object.keys)).toEqual([["responseFlagFilter"], ["extensionFilter"]]);
    expect(of("disableEnvoyListenerLog: true")).toBeUndefined();
  });
});

describe("metrics", () => {
  const HELM = "defaultProviders: { metrics: [prometheus] }";
  const stats = (filters) => filters.find(({ name }) => name === "istio.stats")?.typedConfig;

  test("are on every chain of Istio's build, and on none of upstream's", () => {
    const plane = planeWith(HELM);
    const { client, server, tcpIn, tcpOut } = chainsOf(plane);
    const all = [client.httpFilters, tcpOut, server.httpFilters, tcpIn].map(stats);
    expect(all.map((config) => config.disableHostHeaderFallback)).toEqual([undefined, undefined, true, true]);
    expect(JSON.stringify(chainsOf(plane, { build: "upstream" }).listeners)).not.toContain("istio.stats");
  });

  test("take each override in turn, and come back for a side that overrides any after all were disabled", () => {
    const { client, server } = chainsOf(
      planeWith(
        HELM,
        telemetry(
          "istio-system/root",
          `metrics: [{ overrides: [
            { match: { metric: REQUEST_COUNT }, tagOverrides: { a: { value: x }, b: { value: z } } },
            { disabled: true } ] }]`,
        ),
        telemetry(
          "shop/all",
          "metrics: [{ overrides: [{ match: { metric: REQUEST_COUNT, mode: SERVER }, tagOverrides: { a: { operation: REMOVE } } }] }]",
        ),
      ),
    );
    expect(stats(client.httpFilters)).toBeUndefined();
    expect(stats(server.httpFilters).metrics).toEqual([
      { name: "requests_total", dimensions: { b: "z" }, tagsToRemove: ["a"] },
    ]);
  });
});

describe("tracing", () => {
  const TRACED = `${PROVIDERS}defaultProviders: { tracing: [zipkin] }`;

  test("with no tracer only samples, and with the bootstrap's also names the workload", () => {
    const plane = planeWith("");
    const sampling = { clientSampling: { value: 100 }, overallSampling: { value: 100 } };
    expect(chainsOf(plane).client.tracing).toEqual({ ...sampling, randomSampling: { value: 1 } });
    const { tracing } = chainsOf(plane, { config: { tracing: { zipkin: {}, sampling: 5 } } }).client;
    expect(tracing).toMatchObject({ ...sampling, randomSampling: { value: 5 } });
    expect(tracing.customTags).toContainEqual({ tag: "istio.namespace", literal: { value: "shop" } });
    expect(chainsOf(planeWith("enableTracing: false")).client.tracing).toBeUndefined();
  });

  test("inherits each setting, by side", () => {
    const { client, server } = chainsOf(
      planeWith(
        TRACED,
        telemetry("istio-system/root", "tracing: [{ randomSamplingPercentage: 30, enableIstioTags: false }]"),
        telemetry("shop/one", `${TILL}, tracing: [{ match: { mode: CLIENT }, disableSpanReporting: true }]`),
        telemetry("shop/all", "tracing: [{ customTags: { a: { literal: { value: b } } } }]"),
      ),
    );
    expect(client.tracing).toBeUndefined();
    expect(server.tracing).toMatchObject({
      provider: { name: "envoy.tracers.zipkin" },
      randomSampling: { value: 30 },
      customTags: [{ tag: "a" }],
    });
  });

  test("has its collector's cluster under any Sidecar, and stops while the collector has no Service", () => {
    const plane = planeWith(TRACED, manifest("Sidecar", "shop/narrow", "egress: [{ hosts: [./*] }]"));
    const state = () => {
      const { client, clusters } = chainsOf(plane);
      return [client.tracing !== undefined, clusters.some(({ name }) => name.includes("collector"))];
    };
    expect(state()).toEqual([true, true]);
    plane.apply({ remove: [{ kind: "Service", namespace: "watch", name: "collector" }] });
    expect(state()).toEqual([false, false]);
  });

  test("is there for an EnvoyFilter to patch, which changes nothing else", () => {
    const value = `{ typed_config: { "@type": "type.googleapis.com/${MANAGER}", tracing: { max_path_tag_length: 9 } } }`;
    const match = "{ listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } } }";
    const patch = `configPatches: [{ applyTo: NETWORK_FILTER, match: ${match}, patch: { operation: MERGE, value: ${value} } }]`;
    const plain = chainsOf(planeWith(TRACED)).server;
    expect(chainsOf(planeWith(TRACED, envoyFilter("shop/a", patch))).server).toEqual({
      ...plain,
      tracing: { ...plain.tracing, maxPathTagLength: 9 },
    });
  });

  test("gives a proxy whose own ProxyConfig is nonsense the defaults", () => {
    const plane = planeWith("");
    const config = {
      tracing: { sampling: 101, maxPathTagLength: -1, customTags: { "": { literal: { value: "a" } }, b: 1 } },
      proxyHeaders: { forwardedClientCert: "toString", server: 1 },
      connectionSettings: { http2InitialStreamWindowSize: 1, httpIdleTimeout: "-1s", httpMaxConcurrentStreams: 0.5 },
    };
    expect(chainsOf(plane, { config }).listeners).toEqual(chainsOf(plane).listeners);
  });
});

describe("cost", () => {
  const SERVICES = Array.from({ length: 20 }, (_, n) =>
    service(`many/s${n}`, `10.97.0.${n}`, "{ name: tcp, port: 1 }"),
  );
  const logging = (id) => telemetry(id, "accessLogging: [{ providers: [{ name: a }] }]");

  test.each([
    ["equal Telemetry in two namespaces", "", [logging("shop/one"), logging("bank/two")], 1],
    ["spans that name each workload", "defaultProviders: { tracing: [zipkin] }", [], 4],
    ["a plugin for one's inbound traffic", "", [wasmPlugin("bank/a", "url: a, match: [{ mode: SERVER }]")], 1],
  ])("workloads share their outbound listeners despite %s", (_, mesh, manifests, added) => {
    const plane = planeWith(PROVIDERS + mesh, ...SERVICES, ...manifests);
    const encodedAfter = (namespace, name, address) => {
      new Link(plane, "delta", { namespace, name, address, labels: {} }).settle();
      return plane.encoded.listeners;
    };
    const first = encodedAfter("shop", "till", "10.1.0.1");
    expect(first).toBeGreaterThan(SERVICES.length);
    expect(encodedAfter("bank", "vault", "10.1.0.2") - first).toBe(added);
  });
});

describe("findings", () => {
  test("name each provider that will get nothing", () => {
    const plane = planeWith(
      `${PROVIDERS}defaultProviders: { metrics: [stackdriver] }`,
      telemetry("shop/all", "accessLogging: [{ providers: [{ name: a }, { name: zipkin }] }]", created(2020)),
      telemetry("shop/late", "accessLogging: []", created(2021)),
      telemetry("shop/one", `${TILL}, tracing: [{ providers: [{ name: lost }] }]`),
      telemetry("bank/all", "tracing: [{ randomSamplingPercentage: 5 }]"),
    );
    expect(findingsOf(plane)).toEqual(
      [
        'data.mesh.defaultProviders.metrics[0]: MeshConfig has no telemetry provider "stackdriver"',
        "Telemetry bank/all: spec.tracing: names no provider",
        'spec.accessLogging[0].providers[1].name: the provider "zipkin" takes tracing, not logs',
        "Telemetry shop/late: spec: has no effect, since the older Telemetry all",
        'spec.tracing[0].providers[0].name: the provider "lost" sends to lost.watch.svc.cluster.local:80, which is not',
      ].map((text) => expect.stringContaining(text)),
    );
    put(plane, [service("watch/lost", "10.96.0.9")]);
    expect(findingsOf(plane).join()).not.toContain("lost");
  });
});
