import { clone } from "@bufbuild/protobuf";
import * as fc from "fast-check";
import { assert, describe, expect, test } from "vitest";
import { AuthorizationSchema, Scope } from "../../core/gen/istio/security/authorization_pb.ts";
import { listenerIn } from "../../core/explain/resources.ts";
import { findResource } from "../../core/model/resource.ts";
import { once } from "../../core/render/encoding.ts";
import { layersOf } from "../../core/render/renderers.ts";
import { resourceToJson, ztunnelSnapshotOf } from "../../core/render/snapshot.ts";
import { proxyBeside } from "../../core/resolve/proxies.ts";
import { viewOf } from "../../core/resolve/view.ts";
import { DRY_RUN, meshOf, policy } from "../authorization/support.ts";
import { maybe, pick, seldom, some } from "../support/arbitraries-names.ts";
import { runs } from "../support/arbitraries.ts";
import { created, meshConfig, pod, service } from "../support/mesh.ts";
import { peers, sentBy, ztunnelAllows } from "./policy-support.ts";
import { sidecarAllows } from "./sidecar-verdict.ts";

/** An HTTP port, a TCP port, and one that no Service names. */
const PORTS = [80, 81, 82];
const WORKLOAD = [
  pod("shop/till", "10.1.0.1", "app: till, tier: front"),
  service("shop/till", "10.96.0.1", "{ name: http, port: 80 }, { name: tcp, port: 81 }"),
];

const port = pick(...PORTS).map(String);
const block = pick("10.1.0.1", "10.1.0.9/24", "10.2.0.0/16", "0.0.0.0/0", "fd00::/8");
const namespace = pick("shop", "bank", "bank*", "*-eu", "*");
const account = pick("till", "bank/cart", "bank-eu/till");
const trustDomain = pick("cluster.local", "corp.test", "old.test", "far.test", "corp*", "*.test", "*");
const principal = pick(
  "*",
  "cluster.local/ns/bank/sa/cart",
  "corp.test/ns/shop/sa/till",
  "cluster.local/ns/shop/*",
  "cluster.local/ns/bank/sa/*",
  "*/sa/till",
  "*.test/ns/bank/sa/cart",
);

const list = (field, value) =>
  fc
    .record({ [field]: some(value, 2) })
    .chain((lists) => pick(lists, { [`not${field[0].toUpperCase()}${field.slice(1)}`]: lists[field] }));
const fields = (values) =>
  some(fc.oneof(...Object.keys(values).map((field) => list(field, values[field]))), 2).map((parts) =>
    Object.assign({}, ...parts),
  );

const source = fc.oneof(
  fields({ principals: principal, namespaces: namespace, ipBlocks: block }),
  fields({ principals: principal, trustDomains: trustDomain }),
  fields({ serviceAccounts: account, trustDomains: trustDomain, ipBlocks: block }),
);
const condition = fc.oneof(
  ...Object.entries({
    "source.ip": block,
    "source.namespace": namespace,
    "source.principal": principal,
    "source.serviceAccount": account,
    "source.trustDomain": trustDomain,
    "destination.ip": block,
    "destination.port": port,
  }).map(([key, value]) => fields({ values: value }).map((lists) => ({ key, ...lists }))),
);
const rule = fc.record({
  from: maybe(some(fc.record({ source }), 2)),
  to: maybe(some(fc.record({ operation: fields({ ports: port }) }), 2)),
  when: maybe(some(condition, 2)),
});

const home = pick("shop", "shop", "shop", "istio-system", "bank");
const selector = pick({ app: "till" }, { app: "till", tier: "front" }, { tier: "front" }, { app: "cart" }).map(
  (matchLabels) => ({ matchLabels }),
);
const authorization = fc.record({
  home,
  options: seldom(pick(DRY_RUN)),
  spec: fc.record({ selector: maybe(selector), action: pick("ALLOW", "DENY"), rules: some(rule, 2) }),
});

const mtls = fc.record({ mode: pick("STRICT", "STRICT", "PERMISSIVE", "DISABLE", "UNSET") });
const peerAuthentication = fc.record({
  home,
  options: pick(2020, 2021).map(created),
  spec: fc.oneof(
    fc.record({ mtls }),
    fc.record({ selector, mtls, portLevelMtls: maybe(fc.dictionary(port, mtls, { minKeys: 1 })) }),
  ),
});

const connection = fc.record({
  domain: fc.nat(1),
  account: pick(undefined, undefined, "shop/sa/till", "bank/sa/cart", "bank-eu/sa/till"),
  sourceIp: pick("10.1.0.7", "10.2.0.7", "fd00::7"),
  destinationIp: pick("10.1.0.1", "fd00::1"),
  port: pick(...PORTS),
  http: fc.boolean(),
});

const trial = fc.record({
  domains: pick(["cluster.local"], ["corp.test"], ["corp.test", "old.test"]),
  authorizations: fc.array(authorization, { maxLength: 2 }),
  peerAuthentications: fc.array(peerAuthentication, { maxLength: 4 }),
  connections: fc.array(connection, { minLength: 24, maxLength: 24 }),
});

const written = (write, drafts) =>
  drafts.map((it, index) => write(`${it.home}/p${index}`, JSON.stringify(it.spec).slice(1, -1), it.options));

/** What ztunnel is sent for the workload, and the verdicts of a sidecar in its place. */
function outcomeOf({ domains, authorizations, peerAuthentications, connections }) {
  const mesh = meshOf([
    ...WORKLOAD,
    meshConfig(JSON.stringify({ trustDomain: domains[0], trustDomainAliases: domains.slice(1) })),
    ...written(policy, authorizations),
    ...written(peers, peerAuthentications),
  ]);
  const [till] = mesh.workloads.rows();
  const listeners = mesh.read(() => layersOf(mesh, viewOf(mesh, proxyBeside(mesh, till)), "listeners"));
  const subject = { namespace: "shop", labels: till.labels };
  const sidecar = { mesh, subject, listener: listenerIn(findResource(listeners, "virtualInbound")) };
  const verdicts = connections.map((it) => {
    const made = { ...it, principal: it.account && `${domains.at(-it.domain)}/ns/${it.account}` };
    return { connection: made, allowed: sidecarAllows(sidecar, made) };
  });
  const { addresses } = mesh.read(() => ztunnelSnapshotOf(mesh, undefined));
  const { workload } = resourceToJson(
    "addresses",
    addresses.find(({ name }) => name.endsWith("/Pod/shop/till")),
  );
  // DISABLE is the one mode that ztunnel lacks: it ends mutual TLS on every port.
  const mayDisable = JSON.stringify(peerAuthentications).includes("DISABLE");
  return {
    sent: sentBy(mesh),
    listed: workload.authorizationPolicies ?? [],
    verdicts: verdicts.filter(({ allowed }) => allowed !== undefined || !mayDisable),
  };
}

const disagreements = ({ sent, listed, verdicts }) =>
  verdicts.filter(
    (it) => ztunnelAllows(sent, { namespace: "shop", authorizationPolicies: listed }, it.connection) !== it.allowed,
  );

/** Throws at the smallest trial in which the two disagree. */
const agreedOutcomes = once(async () => {
  const outcomes = [];
  const agrees = (drawn) => {
    outcomes.push(outcomeOf(drawn));
    assert.deepEqual(disagreements(outcomes.at(-1)), []);
  };
  await fc.assert(fc.property(trial, agrees), runs(250));
  return outcomes;
});

describe("on random layer-4 policies and connections", () => {
  test("a sidecar and ztunnel reach the same verdict", async () => {
    expect((await agreedOutcomes()).flatMap(({ verdicts }) => verdicts).length).toBeGreaterThan(5000);
  });

  test("ztunnel is sent every policy that the workload lists", async () => {
    for (const { sent, listed } of await agreedOutcomes()) {
      expect(sent.map((it) => `${it.namespace}/${it.name}`)).toEqual(expect.arrayContaining(listed));
    }
  });

  test.for(["plaintext", "mutual TLS"])("both verdicts are common for %s", async (kind) => {
    const own = (await agreedOutcomes())
      .flatMap((it) => it.verdicts)
      .filter((it) => !it.connection.principal === (kind === "plaintext"));
    const share = own.filter(({ allowed }) => allowed).length / own.length;
    expect(Math.min(share, 1 - share)).toBeGreaterThan(0.15);
  });

  const lose = (field) => (it) => {
    for (const match of it.groups.flatMap(({ rules }) => rules).flatMap(({ matches }) => matches)) match[field] = [];
  };
  const FIELDS = ["Principals", "Namespaces", "ServiceAccounts", "SourceIps", "DestinationIps", "DestinationPorts"];

  test.for([
    ...FIELDS.flatMap((it) => [it[0].toLowerCase() + it.slice(1), `not${it}`]).map((it) => [`loses ${it}`, lose(it)]),
    ["keeps one rule", (it) => it.groups.splice(1)],
    ["keeps one clause", (it) => it.groups.forEach(({ rules }) => rules.splice(1))],
    ["applies every policy everywhere", (it) => (it.scope = Scope.GLOBAL)],
    ["misnames the policies for peers", (it) => (it.name = it.name.replace("converted", ""))],
  ])("a conversion that %s is caught", async ([, spoil]) => {
    const spoiled = (sent) => sent.map((it) => clone(AuthorizationSchema, it)).map((it) => (spoil(it), it));
    expect((await agreedOutcomes()).some((it) => disagreements({ ...it, sent: spoiled(it.sent) }).length > 0)).toBe(
      true,
    );
  });
});
