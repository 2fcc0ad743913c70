import { describe, expect, test } from "vitest";
import { created, manifest, meshConfig, planeOf, pod, put, rendered, service } from "../support/mesh.ts";

const meshed = (id, ip, app, account = app) =>
  pod(id, ip, `app: ${app}, security.istio.io/tlsMode: istio`, {
    spec: `serviceAccountName: ${account}, containers: [{ name: app }]`,
  });
const BASE = [
  meshed("shop/web", "10.0.0.1", "web"),
  meshed("shop/till", "10.0.0.2", "till"),
  service("shop/till", "10.96.0.1", "{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 81 }"),
];
const of = (id, manifests, overrides) => rendered(planeOf([...BASE, ...manifests]), id, overrides);
const peer = (id, mode, more = "", year = 2020) =>
  manifest("PeerAuthentication", id, `mtls: { mode: ${mode} }, ${more}`, created(year));
const TILL_ONLY = "selector: { matchLabels: { app: till } }";
const TILL = "outbound|80||till.shop.svc.cluster.local";

describe("a server", () => {
  /** What `port` lets in. Envoy falls back to the chains without a port only if none names it. */
  function accepts(port, manifests, overrides) {
    const chains = of("shop/till", manifests, overrides).listeners.virtualInbound.filterChains;
    const at = (wanted) => chains.filter((chain) => chain.filterChainMatch.destinationPort === wanted);
    const open = (at(port).length > 0 ? at(port) : at(undefined)).filter(({ name }) => !name.endsWith("blackhole"));
    return [...new Set(open.map((chain) => (chain.transportSocket ? "mutual" : "plain")))].join(" ");
  }

  test.each([
    ["is permissive by default", [], "mutual plain"],
    ["follows the mesh", [peer("istio-system/p", "STRICT")], "mutual"],
    ["follows its namespace before the mesh", [peer("istio-system/p", "STRICT"), peer("shop/p", "DISABLE")], "plain"],
    ["follows its own policy first", [peer("shop/p", "DISABLE"), peer("shop/q", "STRICT", TILL_ONLY)], "mutual"],
    [
      "inherits what is unset",
      [peer("istio-system/p", "STRICT"), peer("shop/p", "UNSET"), peer("shop/q", "UNSET", TILL_ONLY)],
      "mutual",
    ],
    [
      "takes the oldest of a level",
      [peer("shop/p", "DISABLE", "", 2021), peer("shop/q", "STRICT", "", 2020)],
      "mutual",
    ],
    ["ignores a selector in the root namespace", [peer("istio-system/p", "STRICT", TILL_ONLY)], "mutual plain"],
    ["ignores other namespaces", [peer("far/p", "STRICT")], "mutual plain"],
  ])("%s", (_, policies, expected) => {
    expect([8080, 81, 9999].map((port) => accepts(port, policies))).toEqual([expected, expected, expected]);
  });

  test("makes exceptions by its own port, with or without a service", () => {
    const ports = `portLevelMtls: { "8080": { mode: DISABLE }, "80": { mode: PERMISSIVE }, "81": { mode: UNSET } }`;
    const policies = [peer("shop/p", "STRICT", `${TILL_ONLY}, ${ports}`)];
    expect([8080, 80, 81, 9999].map((port) => accepts(port, policies))).toEqual([
      "plain",
      "mutual plain",
      "mutual",
      "mutual",
    ]);
  });

  test("without a certificate takes plaintext, but nothing on a strict port", () => {
    const policies = [peer("shop/p", "PERMISSIVE", `${TILL_ONLY}, portLevelMtls: { "8080": { mode: STRICT } }`)];
    const bare = { certificates: "none", build: "upstream" };
    expect([8080, 81].map((port) => accepts(port, policies, bare))).toEqual(["", "plain"]);
    expect(accepts(9999, [peer("shop/p", "STRICT")], bare)).toBe("");
    expect(JSON.stringify(of("shop/till", policies, bare))).not.toContain("sds-grpc");
  });

  test("demands a client of its trust domain or an alias, at the mesh's lowest TLS version", () => {
    const config = meshConfig(
      "{ trustDomain: new.test, trustDomainAliases: [old.test], meshMTLS: { minProtocolVersion: TLSV1_3 } }",
    );
    const chain = of("shop/till", [config]).listeners.virtualInbound.filterChains.find((it) => it.transportSocket);
    expect(chain.transportSocket.typedConfig).toMatchObject({
      requireClientCertificate: true,
      commonTlsContext: {
        tlsParams: { tlsMinimumProtocolVersion: "TLSv1_3" },
        combinedValidationContext: {
          defaultValidationContext: {
            matchSubjectAltNames: [{ prefix: "spiffe://new.test/" }, { prefix: "spiffe://old.test/" }],
          },
        },
      },
    });
  });
});

describe("a caller", () => {
  const contextOf = (cluster) =>
    (cluster.transportSocket ?? cluster.transportSocketMatches?.[0].transportSocket)?.typedConfig;
  const serverNames = (cluster) => {
    const { combinedValidationContext: combined, validationContext } = contextOf(cluster).commonTlsContext;
    return (combined?.defaultValidationContext ?? validationContext).matchSubjectAltNames?.map(({ exact }) => exact);
  };
  const mutual = (config) =>
    config.endpoints[TILL].endpoints[0].lbEndpoints.map(
      (it) => it.metadata.filterMetadata["envoy.transport_socket_match"]?.tlsMode === "istio",
    );
  const rule = (host, tls) =>
    manifest("DestinationRule", "shop/r", `host: ${host}, trafficPolicy: { tls: { ${tls} } }`);

  test("uses mutual TLS to each endpoint that has a sidecar and accepts it", () => {
    expect(mutual(of("shop/web", [pod("shop/bare", "10.0.0.3", "app: till")]))).toEqual([true, false]);
    expect(
      mutual(of("shop/web", [peer("shop/p", "STRICT", `${TILL_ONLY}, portLevelMtls: { "8080": { mode: DISABLE } }`)])),
    ).toEqual([false]);
  });

  test("expects the accounts behind the service, in every trust domain", () => {
    const config = of("shop/web", [
      meshed("shop/canary", "10.0.0.3", "till", "canary"),
      meshConfig("trustDomainAliases: [old.test]"),
    ]);
    expect(contextOf(config.clusters[TILL]).sni).toBe("outbound_.80_._.till.shop.svc.cluster.local");
    expect(serverNames(config.clusters[TILL])).toEqual([
      "spiffe://cluster.local/ns/shop/sa/canary",
      "spiffe://cluster.local/ns/shop/sa/till",
      "spiffe://old.test/ns/shop/sa/canary",
      "spiffe://old.test/ns/shop/sa/till",
    ]);
  });

  test("keeps its cluster when a pod of a known account is added", () => {
    const plane = planeOf(BASE);
    const versions = () => plane.snapshot(plane.proxyOf("shop", "web")).clusters.map(({ version }) => version);
    const before = versions();
    put(plane, [meshed("shop/more", "10.0.0.3", "till")]);
    expect(versions()).toEqual(before);
  });

  test("uses it to a headless service only if every pod accepts it", () => {
    const headless = [service("shop/db", "None", "{ name: tcp, port: 81 }"), meshed("shop/db-0", "10.0.0.5", "db")];
    const secured = (...more) =>
      "transportSocket" in of("shop/web", [...headless, ...more]).clusters["outbound|81||db.shop.svc.cluster.local"];
    expect([secured(), secured(pod("shop/db-1", "10.0.0.6", "app: db"))]).toEqual([true, false]);
  });

  test.each([
    ["enableAutoMtls is off", [meshConfig("enableAutoMtls: false")], {}],
    ["a rule disables TLS", [rule("till", "mode: DISABLE")], {}],
    ["it has no certificate", [], { certificates: "none" }],
  ])("sends plaintext when %s", (_, manifests, overrides) => {
    expect(contextOf(of("shop/web", manifests, overrides).clusters[TILL])).toBeUndefined();
  });

  test.each([
    ["mode: ISTIO_MUTUAL", { certificates: "none" }],
    ["mode: SIMPLE, credentialName: roots", {}],
  ])("has no cluster, rather than a plaintext one, where it cannot honour %s", (tls, overrides) => {
    expect(of("shop/web", [rule("till", tls)], overrides).outbound).toEqual([]);
  });

  test("offline, counts on a sidecar unless the namespace is ambient", () => {
    const namespace =
      "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { istio.io/dataplane-mode: ambient } }";
    const offline = (...more) =>
      mutual(
        rendered(
          planeOf([BASE[0], BASE[2], pod("shop/p", "10.0.0.3", "app: till"), ...more], { offline: true }),
          "shop/web",
        ),
      );
    expect([offline(), offline(namespace)]).toEqual([[true], [false]]);
  });

  describe("that originates TLS", () => {
    const entry = (more = "") =>
      manifest(
        "ServiceEntry",
        "shop/e",
        `hosts: [api.test], resolution: DNS, ports: [{ name: http, number: 80, protocol: HTTP }], ${more}`,
      );
    const cluster = (manifests, overrides) => of("shop/web", manifests, overrides).clusters["outbound|80||api.test"];

    test("checks the rule's names, else the entry's, else each request's host", () => {
      const named = entry("subjectAltNames: [entry.test]");
      expect(serverNames(cluster([named, rule("api.test", "mode: SIMPLE, subjectAltNames: [rule.test]")]))).toEqual([
        "rule.test",
      ]);
      expect(serverNames(cluster([named, rule("api.test", "mode: SIMPLE")]))).toEqual(["entry.test"]);
      const [options] = Object.values(
        cluster([entry(), rule("api.test", "mode: SIMPLE")]).typedExtensionProtocolOptions,
      );
      expect(options.upstreamHttpProtocolOptions).toEqual({ autoSni: true, autoSanValidation: true });
    });

    test("gets its files from pilot-agent, or else reads them itself", () => {
      const manifests = [
        entry(),
        rule("api.test", "mode: MUTUAL, clientCertificate: /c, privateKey: /k, caCertificates: /r"),
      ];
      expect(contextOf(cluster(manifests)).commonTlsContext).toMatchObject({
        tlsCertificateSdsSecretConfigs: [{ name: "file-cert:/c~/k" }],
        combinedValidationContext: { validationContextSdsSecretConfig: { name: "file-root:/r" } },
      });
      expect(contextOf(cluster(manifests, { certificates: "agent" })).commonTlsContext).toMatchObject({
        tlsCertificates: [{ certificateChain: { filename: "/c" }, privateKey: { filename: "/k" } }],
        validationContext: { trustedCa: { filename: "/r" } },
      });
    });
  });
});
