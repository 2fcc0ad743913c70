import { describe, expect, test } from "vitest";
import { created, manifest, meshConfig, planeOf, pod, rendered, service } from "../support/mesh.ts";

const CALLERS = [pod("a/web", "10.0.0.1", "app: web"), pod("a/job", "10.0.0.2", "app: job"), pod("b/web", "10.0.0.3")];
const SERVICES = [service("a/cart", "10.96.0.1"), service("b/till", "10.96.0.2"), service("c/bank", "10.96.0.3")];
const of = (id, ...manifests) => rendered(planeOf([...CALLERS, ...manifests]), id);
const hosts = (id, ...manifests) => of(id, ...manifests).outbound.map((name) => name.split("|")[3].split(".")[0]);
const sidecar = (id, spec) => manifest("Sidecar", id, spec);
const egress = (id, ...entries) => sidecar(id, `egress: [{ hosts: ${JSON.stringify(entries)} }]`);

describe("exportTo", () => {
  const exported = (to) =>
    service("a/cart", "10.96.0.1", undefined, { metadata: `annotations: { networking.istio.io/exportTo: "${to}" }` });

  test.each([
    ["*", ["cart"], ["cart"]],
    [".", ["cart"], []],
    ["b", [], ["cart"]],
    [".,b", ["cart"], ["cart"]],
    ["~", [], []],
  ])("of a Service: %s", (to, inA, inB) => {
    expect([hosts("a/web", exported(to)), hosts("b/web", exported(to))]).toEqual([inA, inB]);
  });

  test("defaults to the mesh's setting", () => {
    expect(hosts("b/web", ...SERVICES, meshConfig("defaultServiceExportTo: ['.']"))).toEqual(["till"]);
  });

  test("of a VirtualService decides who follows it, and a private one beats an older public one", () => {
    const answer = (id, status, to, year) =>
      manifest(
        "VirtualService",
        id,
        `hosts: [cart.a.svc.cluster.local], exportTo: ["${to}"], http: [{ directResponse: { status: ${status} } }]`,
        created(year),
      );
    const manifests = [...SERVICES, answer("a/all", 201, "*", 2020), answer("b/own", 202, ".", 2021)];
    const status = (id) => of(id, ...manifests).site("80", "cart.a").routes[0].directResponse.status;
    expect([status("a/web"), status("b/web")]).toEqual([201, 202]);
  });
});

describe("a Sidecar", () => {
  test.each([
    [["./*"], ["cart"]],
    [
      ["./*", "c/*"],
      ["bank", "cart"],
    ],
    [["*/till.b.svc.cluster.local"], ["till"]],
    [["a/till.b.svc.cluster.local"], []],
    [["*/*.c.svc.cluster.local"], ["bank"]],
    [
      ["*/*", "~b/*"],
      ["bank", "cart"],
    ],
    [["~/*"], []],
  ])("imports %j", (entries, expected) => {
    expect(hosts("a/web", ...SERVICES, egress("a/s", ...entries))).toEqual(expected);
  });

  test("is chosen by selector, then namespace, then root, where `.` is the proxy's namespace", () => {
    const manifests = [
      ...SERVICES,
      egress("istio-system/s", "./*"),
      egress("a/s", "c/*"),
      sidecar("a/job", `workloadSelector: { labels: { app: job } }, egress: [{ hosts: ["b/*"] }]`),
    ];
    expect(["a/job", "a/web", "b/web"].map((id) => hosts(id, ...manifests))).toEqual([["till"], ["bank"], ["till"]]);
  });

  test("gets the clusters that its imported routes lead to, but no site for them", () => {
    const route = `hosts: [cart], http: [{ route: [{ destination: { host: bank.c.svc.cluster.local } }] }]`;
    const config = of("a/web", ...SERVICES, egress("a/s", "./*"), manifest("VirtualService", "a/cart", route));
    expect(config.outbound).toEqual(["outbound|80||bank.c.svc.cluster.local", "outbound|80||cart.a.svc.cluster.local"]);
    expect(config.site("80", "bank.c")).toBeUndefined();
  });

  test("with a port takes only that port, and may bind it", () => {
    const config = of(
      "a/web",
      service("b/db", "10.96.0.9", "{ name: tcp, port: 5432 }, { name: http, port: 80 }"),
      sidecar(
        "a/s",
        `egress: [{ port: { number: 5432, protocol: TCP, name: db }, captureMode: NONE, hosts: ["b/*"] }]`,
      ),
    );
    expect(config.outbound).toEqual(["outbound|5432||db.b.svc.cluster.local"]);
    expect(Object.keys(config.listeners)).toEqual(["127.0.0.1_5432", "virtualInbound", "virtualOutbound"]);
    expect(config.listeners["127.0.0.1_5432"].bindToPort).toBeUndefined();
  });

  test("overrides the mesh's outbound traffic policy", () => {
    const manifests = [
      ...SERVICES,
      meshConfig("outboundTrafficPolicy: { mode: REGISTRY_ONLY }"),
      sidecar("b/s", "outboundTrafficPolicy: { mode: ALLOW_ANY }"),
    ];
    const unknown = (id) => {
      const config = of(id, ...manifests);
      return [
        config.site("80", "*").name,
        config.listeners.virtualOutbound.filterChains[1].filters[0].typedConfig.cluster,
      ];
    };
    expect(unknown("a/web")).toEqual(["block_all", "BlackHoleCluster"]);
    expect(unknown("b/web")).toEqual(["allow_any", "PassthroughCluster"]);
  });
});

describe("a host that several namespaces declare", () => {
  const entry = (id, port, year, host = "api.corp.test") =>
    manifest(
      "ServiceEntry",
      id,
      `hosts: [${host}], ports: [{ name: http, number: ${port}, protocol: HTTP }]`,
      created(year),
    );
  const ports = (id, ...manifests) => of(id, ...manifests).outbound.map((name) => name.split("|")[1]);

  test("is the caller's own namespace's, else the oldest", () => {
    const manifests = [entry("a/e", 81, 2022), entry("c/e", 82, 2021), entry("d/e", 83, 2020)];
    expect([ports("a/web", ...manifests), ports("b/web", ...manifests)]).toEqual([["81"], ["83"]]);
  });

  test("is Kubernetes' before an older entry's", () => {
    const squatter = entry("d/e", 83, 2000, "bank.c.svc.cluster.local");
    expect(ports("a/web", service("c/bank", "10.96.0.3", undefined, created(2020)), squatter)).toEqual(["80"]);
  });

  test("has the ports of every entry in the winning namespace", () => {
    expect(ports("b/web", entry("c/e", 81, 2020), entry("c/f", 82, 2021), entry("d/e", 83, 2022))).toEqual([
      "81",
      "82",
    ]);
  });
});

describe("DestinationRules", () => {
  const TILL = "till.b.svc.cluster.local";
  const limit = (count) => `connectionPool: { tcp: { maxConnections: ${count} } }`;
  const rule = (id, host, count, more = "", year = 2020) =>
    manifest("DestinationRule", id, `host: "${host}", trafficPolicy: { ${limit(count)} }, ${more}`, created(year));
  const limitOf = (config, name = `outbound|80||${TILL}`) =>
    config.clusters[name].circuitBreakers.thresholds[0].maxConnections;

  test.each([
    ["the caller's namespace", [rule("a/r", "*.local", 1), rule("b/r", TILL, 2), rule("istio-system/r", TILL, 3)], 1],
    ["then the service's", [rule("b/r", "*.local", 2), rule("istio-system/r", TILL, 3), rule("c/r", TILL, 4)], 2],
    ["then the root", [rule("b/r", TILL, 2, `exportTo: ["."]`), rule("istio-system/r", "*.local", 3)], 3],
    ["and nowhere else", [rule("c/r", TILL, 4)], 4294967295],
    ["the most specific host", [rule("b/r", "*.local", 1), rule("b/s", "*.b.svc.cluster.local", 2)], 2],
    ["the oldest policy", [rule("b/r", TILL, 1, "", 2021), rule("b/s", TILL, 2, "", 2020)], 2],
  ])("are looked up: %s", (_, rules, expected) => {
    expect(limitOf(of("a/web", ...SERVICES, ...rules))).toBe(expected);
  });

  test("with a workload selector apply to those callers alone, and leave the namespace's others with none", () => {
    const rules = [rule("a/r", TILL, 1, "workloadSelector: { matchLabels: { app: job } }"), rule("b/r", TILL, 2)];
    expect(["a/job", "a/web"].map((id) => limitOf(of(id, ...SERVICES, ...rules)))).toEqual([1, 4_294_967_295]);
  });

  test("of one host pool their subsets, and a caller's own rule hides the service's", () => {
    const subset = (id, name) =>
      manifest("DestinationRule", id, `host: ${TILL}, subsets: [{ name: ${name}, labels: { v: x } }]`);
    const manifests = [SERVICES[1], subset("b/r", "v1"), subset("b/s", "v2"), subset("a/r", "mine")];
    const subsets = (id) => of(id, ...manifests).outbound.map((name) => name.split("|")[2]);
    expect([subsets("b/web"), subsets("a/web")]).toEqual([
      ["v1", "v2", ""],
      ["mine", ""],
    ]);
  });

  test("replace everything for a port, and override one by one for a subset", () => {
    const config = of(
      "a/web",
      service("b/till", "10.96.0.2", "{ name: http, port: 80 }, { name: grpc, port: 90 }"),
      manifest(
        "DestinationRule",
        "b/r",
        `host: till,
        trafficPolicy: { ${limit(7)}, portLevelSettings: [{ port: { number: 90 }, loadBalancer: { simple: RANDOM } }] },
        subsets: [{ name: v1, labels: { v: x }, trafficPolicy: { loadBalancer: { consistentHash: { useSourceIp: true } } } }]`,
      ),
    );
    const summary = (name) => [limitOf(config, `${name}|${TILL}`), config.clusters[`${name}|${TILL}`].lbPolicy];
    expect(["outbound|80|", "outbound|90|", "outbound|80|v1"].map(summary)).toEqual([
      [7, "LEAST_REQUEST"],
      [4294967295, "RANDOM"],
      [7, "RING_HASH"],
    ]);
  });

  test("for one name under a wildcard entry leave the wildcard's cluster alone", () => {
    const entry = manifest(
      "ServiceEntry",
      "a/e",
      `hosts: ["*.corp.test"], ports: [{ name: http, number: 80, protocol: HTTP }]`,
    );
    expect(limitOf(of("a/web", entry, rule("a/r", "api.corp.test", 1)), "outbound|80||*.corp.test")).toBe(4294967295);
  });
});
