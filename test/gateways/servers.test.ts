import { describe, expect, test } from "vitest";
import { DEFAULT_LISTENER_OPTIONS } from "../../core/model/proxy.ts";
import { created, manifest, meshConfig, planeOf, pod } from "../support/mesh.ts";
import { BASE, edge, gateway, https, routes, server, to } from "./support.ts";

const HTTP = server("HTTP", 80, "*");
const exposing = (name, ports, options) =>
  manifest("Service", `istio-system/${name}`, `selector: { app: edge }, ports: [${ports}]`, options);
const names = (sent) => Object.keys(sent.listeners);

describe("which servers a proxy has", () => {
  test("a selector reaches every namespace, and none selects every gateway", () => {
    const sent = edge([
      gateway("shop/gw", HTTP),
      gateway("bank/all", server("HTTP", 81, "*"), { selector: "" }),
      gateway("bank/other", server("HTTP", 82, "*"), { selector: "istio: egressgateway" }),
    ]);
    expect(names(sent)).toEqual(["0.0.0.0_80", "0.0.0.0_81"]);
    expect(sent.tables["http.80"].virtualHosts).toEqual([{ name: "blackhole:80", domains: ["*"] }]);
  });

  test("a port is that of the oldest Service that has it, unless that opts out", () => {
    const optOut = { metadata: 'labels: { experimental.istio.io/disable-gateway-port-translation: "" }' };
    const sent = edge([
      gateway("shop/gw", [HTTP, https("a.test")]),
      exposing("knative", "{ port: 80, targetPort: 8081 }", optOut),
      exposing(
        "old",
        "{ name: a, port: 80, targetPort: 8080 }, { name: b, port: 443, targetPort: 8443 }",
        created(2020),
      ),
      exposing("new", "{ port: 80, targetPort: 9090 }", created(2021)),
    ]);
    expect(names(sent)).toEqual(["0.0.0.0_8080", "0.0.0.0_8443"]);
    expect(Object.keys(sent.tables)).toEqual(["http.8080", "https.443.p1.gw.shop"]);
  });

  test("binds an address or a Unix socket", () => {
    const sent = edge([
      gateway("shop/gw", [server("HTTP", 80, "*", "bind: 10.1.0.9"), server("HTTP", 0, "*", "bind: unix:///run/gw")]),
    ]);
    expect(sent.chains("10.1.0.9_80")).toEqual({ "*": "http.80.10.1.0.9" });
    expect(sent.listeners["unix:///run/gw_0"].address).toEqual({ pipe: { path: "/run/gw" } });
  });

  test("listens in both families, unless a server has bound the second", () => {
    const { listeners } = edge(
      [gateway("shop/gw", [HTTP, server("HTTP", 81, "*"), server("HTTP", 81, "*", 'bind: "::"')])],
      { addresses: ["10.1.0.9", "fd00::9"], config: { proxyMetadata: { ISTIO_DUAL_STACK: "true" } } },
    );
    expect(Object.values(listeners).map(({ name, additionalAddresses }) => [name, additionalAddresses])).toEqual([
      ["0.0.0.0_80", [{ address: { socketAddress: { address: "::", portValue: 80 } } }]],
      ["0.0.0.0_81", undefined],
      ["::_81", undefined],
    ]);
  });

  test("leaves out ports that the proxy cannot open", () => {
    const manifests = [gateway("shop/gw", [HTTP, server("HTTP", 8080, "*"), server("HTTP", 15021, "*")])];
    const sent = edge(manifests, { listeners: { ...DEFAULT_LISTENER_OPTIONS, unprivileged: true } });
    expect(names(sent)).toEqual(["0.0.0.0_8080"]);
    expect(sent.findings).toEqual(["gw is left off port 15021, since the proxy itself listens there"]);
  });

  test("a TCP port stays closed until it has a route", () => {
    const tcp = gateway("shop/gw", server("TCP", 5432, "*"));
    expect(names(edge([tcp]))).toEqual([]);
    expect(edge([tcp, routes("shop/db", "*", `tcp: [{ ${to("till")} }]`)]).chains("0.0.0.0_5432")).toEqual({
      "*": "till",
    });
  });

  test("tools take a workload for a gateway by its labels, or if a Gateway selects it", () => {
    const plane = planeOf([
      ...BASE,
      pod("shop/door", "10.1.0.1", "app: door"),
      pod("shop/till", "10.1.0.2", "app: till"),
      gateway("shop/gw", HTTP, { selector: "app: door" }),
      gateway("shop/all", HTTP, { selector: "" }),
    ]);
    const roles = ["istio-system/edge", "shop/door", "shop/till"].map((id) => plane.proxyOf(...id.split("/")).role);
    expect(roles).toEqual(["router", "router", "sidecar"]);
  });
});

describe("servers that clash", () => {
  const pair = (older, newer, ...rest) =>
    edge([gateway("shop/new", newer, created(2021)), gateway("shop/gw", older, created(2020)), ...rest]);
  const TCP = routes("shop/db", "*", `tcp: [{ ${to("till")} }]`, { gateways: "gw, new" });

  test.for([
    ["TCP after HTTP", server("HTTP", 443, "*"), server("TCP", 443, "*"), "http.443", "serves HTTP there"],
    ["HTTP after TCP", server("TCP", 443, "*"), server("HTTP", 443, "*"), "till", "serves TCP there"],
    ["HTTPS after HTTP", server("HTTP", 443, "*"), https("a.test"), "http.443", "serves HTTP there"],
    ["HTTP after HTTPS for any name", https("*"), server("HTTP", 443, "*"), "https.443.p0.gw.shop", 'host "*" there'],
  ])("%s", ([, older, newer, winner, reason]) => {
    const sent = pair(older, newer, TCP);
    expect(sent.chains("0.0.0.0_443")).toEqual({ "*": winner });
    expect(sent.findings).toEqual([expect.stringMatching(/^new is left off port 443, since Gateway\/shop\/gw spec/)]);
    expect(sent.findings[0]).toContain(reason);
  });

  test("a server name is one server's, whatever its namespace or case", () => {
    const sent = pair(https(["shop/a.test", "b.test"]), https("bank/A.test"));
    expect(sent.chains("0.0.0.0_443")).toEqual({ "a.test,b.test": "https.443.p0.gw.shop" });
    expect(sent.findings).toHaveLength(1);
  });

  test("a wildcard address, written or not, is one socket", () => {
    const sent = pair(
      HTTP,
      server("HTTP", 80, "*", "bind: 0.0.0.0"),
      routes("shop/a", "a.test", undefined, { gateways: "new" }),
    );
    expect(sent.chains("0.0.0.0_80")).toEqual({ "*": "http.80" });
    expect(sent.sites("http.80")).toEqual({ "a.test": ["till"] });
  });

  test("a clash that only the Service's ports make is reported", () => {
    const sent = pair(
      HTTP,
      server("TCP", 8080, "*"),
      exposing("edge", "{ port: 80, targetPort: 8080 }").replace("app: edge", "istio: ingressgateway"),
    );
    expect(sent.findings).toEqual([expect.stringContaining("new is left off port 8080")]);
  });

  test("a route takes no name from a server that ends TLS, nor from an older route", () => {
    const sni = (id, name, host, year) =>
      routes(id, "*.test", `tls: [{ match: [{ sniHosts: [${name}] }], ${to(host)} }]`, created(year));
    const sent = pair(
      server("TLS", 443, "*.test", "tls: { mode: PASSTHROUGH }"),
      https("a.test"),
      sni("shop/thief", "a.test", "cart", 2019),
      sni("shop/first", "b.test", "till", 2019),
      sni("shop/late", "b.test", "cart", 2020),
      sni("shop/partial", '"*-eu.test"', "cart", 2020),
    );
    expect(sent.chains("0.0.0.0_443")).toEqual({ "a.test": "https.443.p0.new.shop", "b.test": "till" });
    expect(sent.findings.map((text) => text.split(" ")[0])).toEqual(["late", "thief"]);
  });
});

describe("TLS", () => {
  const context = (tls, overrides, ...rest) =>
    edge([gateway("shop/gw", https("a.test", tls)), ...rest], overrides).tls("0.0.0.0_443");
  const secrets = ({ commonTlsContext: { tlsCertificateSdsSecretConfigs: own, combinedValidationContext: roots } }) =>
    [...own, ...(roots ? [roots.validationContextSdsSecretConfig] : [])].map(({ name }) => name);
  const FILES = "serverCertificate: /c, privateKey: /k, caCertificates: /r";

  test.for([
    ["mode: SIMPLE, credentialName: a", ["kubernetes://a"], false],
    ["mode: MUTUAL, credentialNames: [a, b]", ["kubernetes://a", "kubernetes://b", "kubernetes://a-cacert"], true],
    [
      "mode: OPTIONAL_MUTUAL, credentialName: a, caCertCredentialName: configmap://shop/ca",
      ["kubernetes://a", "configmap://shop/ca"],
      false,
    ],
    ['mode: MUTUAL, credentialName: "builtin://"', ["default", "ROOTCA"], true],
    ["mode: ISTIO_MUTUAL", ["default", "ROOTCA"], true],
    [`mode: MUTUAL, ${FILES}`, ["file-cert:/c~/k", "file-root:/r"], true],
  ])("%s", ([tls, expected, required]) => {
    const found = context(tls);
    expect([secrets(found), found.requireClientCertificate]).toEqual([expected, required]);
  });

  test("mounted files stand for the proxy's identity", () => {
    const metadata = { TLS_SERVER_CERT_CHAIN: "/c", TLS_SERVER_KEY: "/k", TLS_SERVER_ROOT_CERT: "/r" };
    expect(secrets(context("mode: ISTIO_MUTUAL", { metadata }))).toEqual(["file-cert:/c~/k", "file-root:/r"]);
  });

  test("a proxy with no identity does not serve ISTIO_MUTUAL", () => {
    expect(names(edge([gateway("shop/gw", https("a.test", "mode: ISTIO_MUTUAL"))], { certificates: "none" }))).toEqual(
      [],
    );
  });

  test("a server's settings override the mesh's, without the suites that Envoy lacks", () => {
    const defaults = meshConfig(
      "tlsDefaults: { minProtocolVersion: TLSV1_3, ecdhCurves: [P-256], cipherSuites: [AES256-SHA] }",
    );
    const tls = "mode: SIMPLE, credentialName: a, cipherSuites: [ROT13, AES128-SHA, AES128-SHA]";
    expect(context(tls, {}, defaults).commonTlsContext.tlsParams).toEqual({
      tlsMinimumProtocolVersion: "TLSv1_3",
      cipherSuites: ["AES128-SHA"],
      ecdhCurves: ["P-256"],
    });
  });

  test("pins hold with mounted files too", () => {
    const hash = "ab".repeat(32);
    const { combinedValidationContext } = context(
      `mode: MUTUAL, ${FILES}, verifyCertificateHash: [${hash}]`,
    ).commonTlsContext;
    expect(combinedValidationContext.defaultValidationContext).toEqual({ verifyCertificateHash: [hash] });
  });

  test("AUTO_PASSTHROUGH has a chain and a cluster for each port and subset within its hosts", () => {
    const sent = edge([
      gateway("shop/gw", server("TLS", 15443, "till.shop.svc.cluster.local", "tls: { mode: AUTO_PASSTHROUGH }")),
      manifest("DestinationRule", "shop/till", "host: till, subsets: [{ name: v1, labels: { version: v1 } }]"),
    ]);
    const expected = ["", "v1"].map((subset) => `outbound_.80_.${subset}_.till.shop.svc.cluster.local`);
    expect(sent.chains("0.0.0.0_15443")).toEqual(Object.fromEntries(expected.map((name) => [name, name])));
    expect(Object.keys(sent.clusters)).toEqual(expect.arrayContaining(expected));
  });
});
