import { describe, expect, test } from "vitest";
import { manifest, meshConfig, planeOf, pod, rendered, service } from "../support/mesh.ts";

const BASE = [
  pod("shop/till", "10.0.0.1", "app: till"),
  service("shop/till", "10.96.0.1", "{ name: http, port: 80, targetPort: 8080 }, { name: http-admin, port: 81 }"),
  service("far/db", "10.96.0.2", "{ name: tcp, port: 5432 }"),
];
const sidecar = (spec) => manifest("Sidecar", "shop/default", spec);
const of = (...manifests) => rendered(planeOf([...BASE, ...manifests]), "shop/till");
const ingress = (rest) => sidecar(`ingress: [{ port: { number: 9080, protocol: HTTP }, ${rest} }]`);
const portsOf = (listener) => [...new Set(listener.filterChains.map((it) => it.filterChainMatch.destinationPort))];
const endpointOf = (cluster) => cluster.loadAssignment.endpoints[0].lbEndpoints[0].endpoint.address;
const socket = (address, portValue) => ({ socketAddress: { address, portValue } });

describe("ingress listeners", () => {
  test("replace the ports that services target", () => {
    const { listeners, clusters } = of(ingress(""));
    expect(portsOf(listeners.virtualInbound)).toEqual([15006, undefined, 9080]);
    expect(Object.keys(clusters).filter((name) => name.startsWith("inbound"))).toEqual(["inbound|9080||"]);
    expect(clusters["inbound|9080||"].type).toBe("ORIGINAL_DST");
  });

  test.each([
    ["127.0.0.1:1", socket("127.0.0.1", 1)],
    ["[::1]:1", socket("127.0.0.1", 1)],
    ["0.0.0.0:1", socket("10.0.0.1", 1)],
    ["unix:///run/app", { pipe: { path: "/run/app" } }],
  ])("deliver to %s", (endpoint, address) => {
    expect(endpointOf(of(ingress(`defaultEndpoint: "${endpoint}"`)).clusters["inbound|9080||"])).toEqual(address);
  });

  test("that are not captured have a socket of their own, which still demands mutual TLS", () => {
    const strict = manifest("PeerAuthentication", "shop/default", "mtls: { mode: STRICT }");
    const { listeners } = of(ingress("captureMode: NONE"), strict);
    expect(portsOf(listeners.virtualInbound)).not.toContain(9080);
    expect(listeners["10.0.0.1_9080"].filterChains).toMatchObject([
      { transportSocket: { typedConfig: { requireClientCertificate: true } } },
    ]);
  });

  test.each([
    ["HTTP", "", "tls: needs a port whose protocol is HTTPS or TLS"],
    ["HTTPS", "httpsRedirect: true", "tls.httpsRedirect: can be set only on a Gateway"],
  ])("are refused with TLS on %s and %j", (protocol, rest, message) => {
    const tls = `{ mode: SIMPLE, serverCertificate: /c, privateKey: /k, ${rest} }`;
    expect(() => of(sidecar(`ingress: [{ port: { number: 1, protocol: ${protocol} }, tls: ${tls} }]`))).toThrow(
      message,
    );
  });

  test("never take one of the proxy's own ports", () => {
    const { listeners } = of(sidecar("ingress: [{ port: { number: 15090, protocol: HTTP }, captureMode: NONE }]"));
    expect(Object.keys(listeners).filter((name) => name.endsWith("15090"))).toEqual([]);
  });
});

test("LOCALHOST delivers every port to the loopback address", () => {
  const { clusters } = of(meshConfig("inboundTrafficPolicy: { mode: LOCALHOST }"));
  expect(endpointOf(clusters["inbound|8080||"])).toEqual(socket("127.0.0.1", 8080));
  expect(clusters["inbound|8080||"]).not.toHaveProperty("upstreamBindConfig");
});

describe("an HTTP proxy", () => {
  test.each([
    ["3128", sidecar('egress: [{ port: { number: 3128, protocol: HTTP_PROXY }, hosts: ["./*"] }]')],
    ["unix:///a", sidecar('egress: [{ port: { protocol: HTTP }, bind: "unix:///a", hosts: ["./*"] }]')],
    ["http_proxy", meshConfig("proxyHttpPort: 3128")],
  ])("has one table, %s, which tells ports apart", (table, resource) => {
    const config = of(resource);
    const clusterFor = (domain) => config.site(table, domain)?.routes[0].route.cluster.split("|")[1];
    expect(["till", "till:80", "till:81", "10.96.0.1:81", "db.far:5432"].map(clusterFor)).toEqual([
      "80",
      "80",
      "81",
      "81",
      undefined,
    ]);
    expect(config.routes[table]).not.toHaveProperty("ignorePortInHostMatching");
    expect(config.outbound).toContain("outbound|81||till.shop.svc.cluster.local");
  });

  test("has its table in a mesh with no site", () => {
    const { routes } = rendered(planeOf([BASE[0], meshConfig("proxyHttpPort: 3128")]), "shop/till");
    expect(routes.http_proxy.virtualHosts.map(({ name }) => name)).toEqual(["allow_any"]);
  });
});

test("the catch-all keeps a named port at the addresses where that port's listener is not", () => {
  const named = (number, protocol, rest) =>
    `{ port: { number: ${number}, protocol: ${protocol} }, hosts: ["./*"], ${rest} }`;
  const { listeners, site } = of(
    sidecar(`egress: [${named(80, "HTTP", "captureMode: NONE")}, ${named(5432, "TCP", "")}, { hosts: ["*/*"] }]`),
    service("far/web", "10.96.0.3"),
  );
  expect(Object.keys(listeners)).toEqual(expect.arrayContaining(["127.0.0.1_80", "0.0.0.0_80", "10.96.0.2_5432"]));
  expect([site("80", "till")?.name, site("80", "web.far")]).toEqual(["till.shop.svc.cluster.local:80", undefined]);
});

test("a Unix socket for TCP leads to its service's only port", () => {
  const { listeners } = of(sidecar('egress: [{ port: { protocol: TCP }, bind: "unix://@db", hosts: ["far/*"] }]'));
  expect(listeners["unix://@db_0"]).toMatchObject({
    address: { pipe: { path: "@db" } },
    filterChains: [
      {
        filters: expect.arrayContaining([
          expect.objectContaining({
            typedConfig: expect.objectContaining({ cluster: "outbound|5432||db.far.svc.cluster.local" }),
          }),
        ]),
      },
    ],
  });
});

test("a Unix socket needs a port, since each port's listener cannot have it", () => {
  expect(() => of(sidecar('egress: [{ bind: "unix:///a", hosts: ["./*"] }]'))).toThrow("spec.egress[0].port");
});

describe("a proxy of both families", () => {
  const dual = (...manifests) =>
    rendered(planeOf([...BASE, ...manifests]), "shop/till", {
      addresses: ["10.0.0.1", "fd00::1"],
      config: { proxyMetadata: { ISTIO_DUAL_STACK: "true" } },
    }).listeners;
  const addresses = (listeners, port) =>
    Object.values(listeners)
      .flatMap(({ address, additionalAddresses = [] }) => [address, ...additionalAddresses.map((it) => it.address)])
      .flatMap(({ socketAddress }) => (socketAddress.portValue === port ? socketAddress.address : []))
      .toSorted();

  test("listens in both", () => {
    const entry =
      'hosts: [db.test], addresses: [10.9.0.1, "fd00:9::1"], ports: [{ name: p, number: 7, protocol: TCP }]';
    const listeners = dual(manifest("ServiceEntry", "shop/db", entry));
    for (const port of [15001, 15006, 80]) expect(addresses(listeners, port)).toEqual(["0.0.0.0", "::"]);
    expect(addresses(listeners, 7)).toEqual(["10.9.0.1", "fd00:9::1"]);
  });

  const asks = (value) => `proxyMetadata: { ISTIO_DUAL_STACK: '${value}' }`;
  const annotation = (value) => `annotations: { proxy.istio.io/config: "${asks(value)}" }`;
  const everywhere = meshConfig(`defaultConfig: { ${asks(true)} }`);

  test.each([
    ["nothing", [], "", ["0.0.0.0"]],
    ["MeshConfig", [everywhere], "", ["0.0.0.0", "::"]],
    ["its pod's annotation", [], annotation(true), ["0.0.0.0", "::"]],
    ["that annotation before MeshConfig", [everywhere], annotation(false), ["0.0.0.0"]],
  ])("that has not connected goes by %s", (_, manifests, metadata, expected) => {
    const rest = 'status: { phase: Running, podIPs: [{ ip: 10.0.0.2 }, { ip: "fd00::2" }] }';
    const both = manifest("Pod", "shop/both", "containers: [{ name: app }]", { metadata, rest });
    expect(addresses(rendered(planeOf([both, ...manifests]), "shop/both").listeners, 15006)).toEqual(expected);
  });

  test("has no address twice", () => {
    const bound = sidecar('ingress: [{ port: { number: 80, protocol: HTTP }, captureMode: NONE, bind: "::" }]');
    expect(addresses(dual(bound), 80)).toEqual(["::"]);
  });
});
