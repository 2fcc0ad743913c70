import { describe, expect, test } from "vitest";
import { parseManifests } from "../../core/index.ts";
import { created, manifest, meshConfig, planeOf, pod, put, rendered, service } from "../support/mesh.ts";

const TILL = "outbound|80||till.shop.svc.cluster.local";
const inSubset = (name) => TILL.replace("||", `|${name}|`);
const BASE = [
  pod("shop/web", "10.0.0.1", "app: web"),
  pod("shop/other", "10.0.0.9"),
  pod("shop/a", "10.0.0.2", "app: till, security.istio.io/tlsMode: istio"),
  service("shop/till", "10.96.0.1"),
];
const of = (manifests, overrides = {}, from = "shop/web") =>
  rendered(planeOf([...BASE, ...manifests]), from, { certificates: "pilot-agent", ...overrides });
const rule = (spec, name = "till", options = {}) =>
  manifest("DestinationRule", `shop/${name}`, `host: till, ${spec}`, options);
const policy = (text) => rule(`trafficPolicy: { ${text} }`);
const limits = (cluster) => cluster.circuitBreakers.thresholds[0];
const httpOptions = (cluster) => Object.values(cluster.typedExtensionProtocolOptions ?? {})[0];
const tlsOf = (cluster) => cluster.transportSocket.typedConfig.commonTlsContext;
const ROUTER = { role: "router" };
const SELECTING = "workloadSelector: { matchLabels: { app: web } }";

describe("rules for one host", () => {
  const limit = (n) => `trafficPolicy: { connectionPool: { tcp: { maxConnections: ${n} } } }`;
  const older = (spec) => rule(`${limit(1)}, subsets: [{ name: old }], ${spec}`, "older", created(2020));
  const newer = (spec) => rule(`${limit(2)}, subsets: [{ name: new }], ${spec}`, "newer", created(2021));

  test.each([
    ["pool their subsets, and the oldest policy wins", "", "", 1, ["new", "old"]],
    ["pool if the newer is exported more widely", "exportTo: [shop]", "exportTo: [shop, bank]", 1, ["new", "old"]],
    ["do not pool otherwise, and the newest wins", "", "exportTo: [.]", 2, ["new"]],
    ["leave the rest out if one selects the caller", "", SELECTING, 2, ["new"]],
    ["pool under the same selector", SELECTING, SELECTING, 1, ["new", "old"]],
  ])("%s", (_, first, second, maxConnections, subsets) => {
    const { clusters, outbound } = of([older(first), newer(second)]);
    expect(limits(clusters[TILL]).maxConnections).toBe(maxConnections);
    expect(outbound.filter((name) => name !== TILL)).toEqual(subsets.map(inSubset));
  });
});

test("a retry budget has Istio's defaults, and outlasts a subset's settings for a port", () => {
  const ofPort = "portLevelSettings: [{ port: { number: 80 }, loadBalancer: { simple: RANDOM } }]";
  const { clusters } = of([
    rule(`trafficPolicy: { retryBudget: {} }, subsets: [{ name: v, trafficPolicy: { ${ofPort} } }]`),
  ]);
  const budget = { budgetPercent: { value: 20 }, minRetryConcurrency: 3 };
  expect([TILL, inSubset("v")].map((name) => limits(clusters[name]).retryBudget)).toEqual([budget, budget]);
});

test("the PROXY protocol goes beneath TLS and plaintext alike", () => {
  const sockets = of([policy("proxyProtocol: { version: V2 }")]).clusters[TILL].transportSocketMatches;
  expect(
    sockets.map(({ transportSocket: { typedConfig } }) => [
      typedConfig.config.version,
      typedConfig.transportSocket.name,
    ]),
  ).toEqual([
    ["V2", "envoy.transport_sockets.tls"],
    ["V2", "envoy.transport_sockets.raw_buffer"],
  ]);
});

test("the mesh's default policy fills only the blocks that a rule leaves out", () => {
  const defaults = meshConfig(`
    tcpKeepalive: { probes: 9, time: 70s }
    defaultTrafficPolicy: { connectionPool: { tcp: { maxConnections: 5 } }, outlierDetection: { consecutive5xxErrors: 7 } }`);
  const plain = of([defaults]).clusters;
  expect([plain[TILL], plain.PassthroughCluster].map((it) => limits(it).maxConnections)).toEqual([5, 5]);
  const ruled = of([defaults, policy("connectionPool: { tcp: { tcpKeepalive: { probes: 2 } } }")]).clusters[TILL];
  expect(limits(ruled).maxConnections).toBe(2 ** 32 - 1);
  expect(ruled.outlierDetection.consecutive5xx).toBe(7);
  expect(ruled.upstreamConnectionOptions.tcpKeepalive).toEqual({ keepaliveProbes: 2, keepaliveTime: 70 });
});

test("statistics are named by the mesh's pattern", () => {
  const { clusters } = of([
    meshConfig('outboundClusterStatName: "%SERVICE%_%SERVICE_PORT_NAME%_%SUBSET_NAME%_%X%$&"'),
    rule("subsets: [{ name: v }]"),
  ]);
  expect(clusters[inSubset("v")].altStatName).toBe("till.shop_http_v_%X%$&;");
});

describe("a credentialName", () => {
  const mutual = "trafficPolicy: { tls: { mode: MUTUAL, credentialName: corp } }";
  const secrets = (cluster) => {
    const { tlsCertificateSdsSecretConfigs = [], combinedValidationContext } = tlsOf(cluster);
    return [...tlsCertificateSdsSecretConfigs, combinedValidationContext.validationContextSdsSecretConfig].map(
      ({ name }) => name,
    );
  };
  const BOTH = ["kubernetes://corp", "kubernetes://corp-cacert"];

  test("is for gateways, and for the sidecars that its rule selects", () => {
    expect(secrets(of([rule(mutual)], ROUTER).clusters[TILL])).toEqual(BOTH);
    expect(secrets(of([rule(`${mutual}, ${SELECTING}`)]).clusters[TILL])).toEqual(BOTH);
  });

  test("leaves any other sidecar without a cluster, rather than with plaintext", () => {
    expect(of([rule(mutual)]).outbound).toEqual([]);
    expect(
      of([rule(mutual, "till"), rule(`subsets: [{ name: v }], ${SELECTING}`, "own")], {}, "shop/other").outbound,
    ).toEqual([]);
  });

  test("that names a ConfigMap is for anyone", () => {
    const { clusters } = of([policy("tls: { mode: SIMPLE, credentialName: configmap://shop/ca }")]);
    expect(secrets(clusters[TILL])).toEqual(["configmap://shop/ca-cacert"]);
  });
});

test("certificates named by a proxy's metadata take the place of the mesh's, but not of a rule's for the outside", () => {
  const metadata = { TLS_CLIENT_CERT_CHAIN: "/c.pem", TLS_CLIENT_KEY: "/k.pem", TLS_CLIENT_ROOT_CERT: "/r.pem" };
  const { clusters } = of(
    [
      manifest(
        "ServiceEntry",
        "shop/api",
        "hosts: [api.test], ports: [{ name: h, number: 80, protocol: HTTP }], resolution: DNS",
      ),
      manifest(
        "DestinationRule",
        "shop/api",
        "host: api.test, trafficPolicy: { tls: { mode: MUTUAL, clientCertificate: /a.pem, privateKey: /b.pem } }",
      ),
    ],
    { metadata },
  );
  expect(tlsOf(clusters[TILL])).toMatchObject({
    tlsCertificateSdsSecretConfigs: [{ name: "file-cert:/c.pem~/k.pem" }],
    combinedValidationContext: {
      defaultValidationContext: { matchSubjectAltNames: [{ exact: "spiffe://cluster.local/ns/shop/sa/default" }] },
      validationContextSdsSecretConfig: { name: "file-root:/r.pem" },
    },
  });
  expect(tlsOf(clusters["outbound|80||api.test"]).tlsCertificateSdsSecretConfigs[0].name).toBe(
    "file-cert:/a.pem~/b.pem",
  );
});

test("a gateway balances over a headless Service, speaks HTTP/1.1 to an unnamed port, and passes nothing through", () => {
  const headless = manifest("Service", "shop/db", "clusterIP: None, selector: { app: till }, ports: [{ port: 81 }]");
  const DB = "outbound|81||db.shop.svc.cluster.local";
  const { clusters, addresses } = of(
    [headless, manifest("Sidecar", "shop/default", "egress: [{ hosts: [bank/*] }]")],
    ROUTER,
  );
  expect(Object.keys(clusters)).toEqual(["BlackHoleCluster", TILL, DB]);
  expect(addresses(DB)).toEqual(["10.0.0.2:81"]);
  expect(httpOptions(clusters[DB])).toBeUndefined();
  expect(httpOptions(of([headless]).clusters[DB])).toHaveProperty("useDownstreamProtocolConfig");
});

test("a dual-stack proxy is given both addresses of a pod, and resolves names in both families", () => {
  const both = pod("shop/a", "10.0.0.2", "app: till").replace("podIP:", 'podIPs: [{ ip: "fd00::2" }], podIP:');
  const named = manifest(
    "ServiceEntry",
    "shop/api",
    "hosts: [api.test], ports: [{ name: h, number: 80 }], resolution: DNS",
  );
  const plane = planeOf([BASE[0], BASE[3], both, named]);
  const config = (proxyMetadata) =>
    rendered(plane, "shop/web", { addresses: ["10.0.0.1", "fd00::1"], config: { proxyMetadata } });
  const others = ({ endpoints }) => endpoints[TILL].endpoints[0].lbEndpoints[0].endpoint.additionalAddresses;
  const dual = config({ ISTIO_DUAL_STACK: "true" });
  expect(others(dual)).toEqual([{ address: { socketAddress: { address: "fd00::2", portValue: 80 } } }]);
  expect(dual.clusters["outbound|80||api.test"].dnsLookupFamily).toBe("ALL");
  expect(others(config({}))).toBeUndefined();
});

describe("across clusters", () => {
  const reached = (manifests, id = "shop/till") => {
    const [namespace, name] = id.split("/");
    const own = [service(id, "10.96.0.7"), pod(`${namespace}/here`, "10.0.0.7", `app: ${name}`)];
    const plane = planeOf([BASE[0], ...own, ...manifests]);
    const remote = parseManifests([own[0], pod(`${namespace}/there`, "10.1.0.7", `app: ${name}`)].join("\n---\n"));
    plane.apply({ put: remote.documents.map((document) => ({ ...document, cluster: "east" })) });
    return rendered(plane, "shop/web").addresses(`outbound|80||${name}.${namespace}.svc.cluster.local`);
  };
  const settings = (...rows) =>
    meshConfig(
      JSON.stringify({
        serviceSettings: rows.map(([host, clusterLocal]) => ({ settings: { clusterLocal }, hosts: [host] })),
      }),
    );
  const [HERE, EVERYWHERE] = [["10.0.0.7:80"], ["10.0.0.7:80", "10.1.0.7:80"]];

  test("the most specific of serviceSettings says whether a service stays in its cluster", () => {
    expect(reached([])).toEqual(EVERYWHERE);
    expect(reached([settings(["*", true])])).toEqual(HERE);
    expect(reached([settings(["*.shop.svc.cluster.local", false], ["*", true])])).toEqual(EVERYWHERE);
  });

  test("kube-system stays unless it is named", () => {
    expect(reached([], "kube-system/dns")).toEqual(HERE);
    expect(reached([settings(["*.kube-system.svc.cluster.local", false])], "kube-system/dns")).toEqual(EVERYWHERE);
  });
});

test("serviceEntryVisibility narrows what entries export, by their namespace's labels", () => {
  const entry = (id) =>
    manifest("ServiceEntry", `${id}/e`, `hosts: [${id}.test], ports: [{ name: h, number: 80, protocol: HTTP }]`);
  const named = (name) => `[{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ${name} } } }]`;
  const seen = (applyToSidecars) =>
    of([
      ...["shop", "bank", "open"].map(entry),
      meshConfig(`serviceEntryVisibility:
        { applyToSidecars: ${applyToSidecars}, defaultVisibility: NAMESPACE, policies: [{ visibility: PUBLIC, matchingRules: ${named("open")} }] }`),
    ]).outbound.flatMap((name) => /(\w+)\.test$/.exec(name)?.[1] ?? []);
  expect(seen(true)).toEqual(["open", "shop"]);
  expect(seen(false)).toEqual(["bank", "open", "shop"]);
});

test.each([
  ["loadBalancer: { localityLbSetting: { failoverPriority: [v] } }", ["no-effect"]],
  ["loadBalancer: { localityLbSetting: { failoverPriority: [v] } }, outlierDetection: { interval: 1s }", []],
  ["tls: { mode: SIMPLE, credentialName: corp }", ["credential"]],
  ["tls: { mode: SIMPLE }", []],
])("%s is remarked on as %j", (text, codes) => {
  expect(put(planeOf([]), [policy(text)]).diagnostics.map(({ code }) => code)).toEqual(codes);
});
