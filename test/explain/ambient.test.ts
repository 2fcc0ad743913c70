import { describe, expect, test } from "vitest";
import { manifest, pod, service } from "../support/mesh.ts";
import { account, explaining, place, policy, PORTS, resource, said, SHOP } from "./guards-support.ts";

const ambient = (name, labels = "") =>
  `apiVersion: v1\nkind: Namespace\nmetadata: { name: ${name}, labels: { istio.io/dataplane-mode: ambient, ${labels} } }`;
const CAST = [ambient("shop"), ambient("bank"), ...SHOP];
const under = (...resources) => explaining(CAST, resources);
const hops = ({ steps }) => [...new Set(steps.map(({ hop, at }) => `${hop} ${at}`))];
const TCP = { url: "tcp://till.shop:90" };

describe("the caller's ztunnel", () => {
  test("tunnels to a service's pod, at its target port", () => {
    const explanation = under()();
    expect(hops(explanation)).toEqual(["ztunnel shop/web", "ztunnel shop/till", "server shop/till"]);
    expect(explanation.destinations).toMatchObject([{ verdict: "allowed", mtls: true, port: 80, targetPort: 8080 }]);
  });

  test("serves a caller that is not among the inputs", () => {
    const explain = under(policy("jobs", "rules: [{ from: [{ source: { serviceAccounts: [job] } }] }]"));
    expect(
      ["job", "other"].map((serviceAccount) => explain({ ...TCP, from: "shop/job", serviceAccount }).outcome),
    ).toEqual(["allowed", "denied"]);
  });

  test("sends plaintext to a pod outside ambient mode, and nothing to one that is not ready", () => {
    const plain = pod(
      "shop/old",
      "10.1.0.3",
      "app: till, istio.io/dataplane-mode: none, sidecar.istio.io/inject: 'false'",
    );
    const { destinations } = under(plain, pod("shop/sick", "10.1.0.4", "app: till", { ready: false }))();
    expect(destinations.map(({ workloads, mtls, weight }) => `${workloads} ${mtls} ${weight}`).toSorted()).toEqual([
      "shop/old false 50",
      "shop/till true 50",
    ]);
  });

  test.for([
    ["tcp://till.shop:81", "till.shop.svc.cluster.local has no port 81"],
    ["tcp://empty.shop:80", "empty.shop.svc.cluster.local has no ready endpoint that this caller may use on port 80"],
    ["tcp://10.1.0.2:15006", "port 15006 is ztunnel's own"],
  ])("cannot reach %s", ([url, decision]) => {
    expect(under(service("shop/empty", "10.96.0.3"))({ url })).toMatchObject({
      outcome: "unreachable",
      last: { decision },
    });
  });

  test("loses the connections that it sends to another network", () => {
    const far = resource("WorkloadEntry", "shop/far", "address: 192.0.2.1\nnetwork: east\nlabels: { app: till }");
    const shares = under(far)(TCP).destinations.map(({ verdict, weight }) => `${verdict} ${weight}`);
    expect(shares.toSorted()).toEqual(["allowed 50", "unreachable 50"]);
  });

  test("passes through what it does not know, and finds a range by its narrowest entry", () => {
    const range = (name, block, address) =>
      resource(
        "ServiceEntry",
        `shop/${name}`,
        `hosts: [${name}.test]\naddresses: [${block}]\nresolution: STATIC\nports: [{ number: 90, name: tcp, protocol: TCP }]\nendpoints: [{ address: ${address} }]`,
      );
    const explain = under(
      range("wide", "192.0.2.0/24", "198.51.100.1"),
      range("narrow", "192.0.2.0/28", "198.51.100.2"),
    );
    const hostAt = (address) => explain({ url: `tcp://${address}:90` }).destinations[0].host;
    expect([hostAt("192.0.2.1"), hostAt("192.0.2.99")]).toEqual(["narrow.test", "wide.test"]);
    expect(explain({ url: "tcp://203.0.113.1:90" }).outcome).toBe("passthrough");
  });

  test.for([
    ["internalTrafficPolicy: Local", "a", ["shop/near"]],
    ["internalTrafficPolicy: Local", "c", undefined],
    ["trafficDistribution: PreferSameNode", "a", ["shop/near"]],
    ["trafficDistribution: PreferSameNode", "c", ["shop/far", "shop/near"]],
  ])("follows %s from node %s", ([setting, node, workloads]) => {
    const on = (name, address, where) =>
      pod(`shop/${name}`, address, `app: ${name === "me" ? "me" : "db"}`, account("default", `nodeName: ${where}`));
    const db = manifest(
      "Service",
      "shop/db",
      `clusterIP: 10.96.0.5, selector: { app: db }, ports: [{ port: 80 }], ${setting}`,
    );
    const { destinations } = under(
      db,
      on("me", "10.1.1.1", node),
      on("near", "10.1.1.2", "a"),
      on("far", "10.1.1.3", "b"),
    )({ from: "shop/me", url: "tcp://db:80" });
    expect(destinations[0].workloads?.toSorted()).toEqual(workloads);
  });
});

describe("the server's ztunnel", () => {
  const RULES = policy(
    "rules",
    `
rules:
- to: [{ operation: { methods: [GET], ports: ["1"] } }]
  from: [{ source: { namespaces: [nowhere] } }]
- from:
  - source: { namespaces: [bank] }
  to:
  - operation: { ports: ["9090"] }`,
  );

  test("names a rule by its place in the policy, though an earlier one is not sent", () => {
    expect(said(under(RULES)({ ...TCP, from: "bank/teller" }), "authorization")).toEqual([
      "allowed by rules[1] of AuthorizationPolicy shop/rules (0.yaml:8 spec.rules[1])",
    ]);
  });

  test("shows the nearest rule of a denial", () => {
    const { outcome, last } = under(RULES)(TCP);
    expect([outcome, last.hop, last.nearest.failed]).toEqual(["denied", "ztunnel", ["namespace is shop, not bank"]]);
    expect(last.nearest.failedAt.map(place)).toEqual(["0.yaml:9 spec.rules[1].from[0].source.namespaces"]);
  });

  test("says that a rule about requests needs a waypoint", () => {
    const { last } = under(policy("get", "rules: [{ to: [{ operation: { methods: [GET] } }] }]"))();
    expect(last.nearest.failed).toEqual([
      expect.stringMatching(/^the rule allows nothing here: it tests method, which ztunnel cannot see.*waypoint/),
    ]);
  });

  test("says when a DENY rule has lost conditions", () => {
    const { last } = under(
      policy("put", "action: DENY\nrules: [{ to: [{ operation: { methods: [PUT], ports: ['8080'] } }] }]"),
    )();
    expect(last.decision).toMatch(
      /^denied by rules\[0\] of .*put, without its test of method, which ztunnel cannot see/,
    );
  });

  test("refuses plaintext where STRICT is written", () => {
    const explain = under(
      resource("PeerAuthentication", "istio-system/mesh", "mtls: { mode: STRICT }"),
      resource(
        "PeerAuthentication",
        "shop/till",
        "selector: { matchLabels: { app: till } }\nportLevelMtls: { 8080: { mode: PERMISSIVE } }",
      ),
    );
    const refused = explain({ ...TCP, from: "outside" });
    expect([refused.outcome, place(refused.last.source)]).toEqual(["denied", "0.yaml:5 spec.mtls.mode"]);
    expect([explain({ from: "outside" }).outcome, explain(TCP).outcome]).toEqual(["allowed", "allowed"]);
  });
});

describe("with a waypoint", () => {
  const gateway = (name, type = "service") => `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: ${name}, namespace: shop, labels: { istio.io/waypoint-for: ${type} } }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }`;
  const cast = (type) => [
    ambient("shop", "istio.io/use-waypoint: way"),
    ambient("bank"),
    ...SHOP,
    gateway("way", type),
  ];
  const ON_TILL = 'targetRefs: [{ kind: Service, group: "", name: till }]';

  test("a service's traffic goes through it, and a pod's only if it is for workloads", () => {
    const through = (type, url) => hops(explaining(cast(type), [])({ url })).some((it) => it.startsWith("waypoint"));
    const urls = ["http://till.shop/", "http://10.1.0.2:8080/"];
    expect(["service", "workload"].map((type) => urls.map((url) => through(type, url)))).toEqual([
      [true, false],
      [false, true],
    ]);
  });

  test("it judges the caller behind the tunnel, by the policies of the service", () => {
    const other = policy(
      "other",
      'targetRefs: [{ kind: Service, group: "", name: cart }]\nrules: [{ to: [{ operation: { methods: [PUT] } }] }]',
    );
    const rule = "rules: [{ from: [{ source: { namespaces: [shop], ipBlocks: [10.1.0.0/16] } }] }]";
    const explain = explaining(cast(), [
      policy("till", `${ON_TILL}\n${rule}`),
      other,
      service("shop/cart", "10.96.0.7", PORTS),
    ]);
    expect([explain().outcome, explain(TCP).outcome]).toEqual(["allowed", "allowed"]);
    expect(explain({ from: "bank/teller" }).last).toMatchObject({
      hop: "waypoint",
      nearest: { failed: ["namespace is bank, not shop", "source address is 10.2.0.1, not 10.1.0.0/16"] },
    });
  });

  test("the server's ztunnel then sees the waypoint as the caller", () => {
    const explain = explaining(cast(), [
      policy(
        "web",
        "selector: { matchLabels: { app: till } }\nrules: [{ from: [{ source: { serviceAccounts: [web] } }] }]",
      ),
    ]);
    expect(explain().last).toMatchObject({
      hop: "ztunnel",
      at: "shop/till",
      nearest: { failed: ["service account is shop/way, not shop/web"] },
    });
  });

  test("it verifies tokens for the service", () => {
    const tokens = resource(
      "RequestAuthentication",
      "shop/t",
      `${ON_TILL}\njwtRules: [{ issuer: staff, jwksUri: "https://keys.test" }]`,
    );
    expect(explaining(cast(), [tokens])({ claims: { iss: "guests" } })).toMatchObject({
      outcome: "denied 401",
      last: { hop: "waypoint", source: { name: "t" } },
    });
  });
});
