import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  configMapSign,
  injectorSign,
  isChosen,
  leaseSign,
  onlyAdding,
  serviceSign,
  standingOf,
  upkeep,
  validatorSign,
  writesStatus,
} from "../../core/index.ts";
import { runs } from "../support/arbitraries.ts";

const rev = (name?) => (name === undefined ? undefined : { "istio.io/rev": name });
const year = (n) => `20${n}-01-01T00:00:00Z`;
const lease = (name, since?, annotations?) =>
  leaseSign({
    metadata: { name, creationTimestamp: since && year(since), annotations },
    spec: { holderIdentity: "pod", leaseDurationSeconds: 30 },
  });
const record = (name, text) =>
  configMapSign({ metadata: { name, annotations: { "control-plane.alpha.kubernetes.io/leader": text } } });

const installed = (name, since = 20) =>
  injectorSign({ metadata: { name: "injector", labels: rev(name), creationTimestamp: year(since) } });
const istiod = (name, since = 20) => lease(`istio-gateway-deployment-${name}`, since);
const luff = (name, since = 25) => lease(`luff-leader-${name}`, since);
const tag = (name, target) => injectorSign({ metadata: { name, labels: { ...rev(target), "istio.io/tag": name } } });
const validator = (target) => validatorSign({ metadata: { name: "istiod-default-validator", labels: rev(target) } });
const ingressLock = record("istio-leader", '{"holderIdentity":"pod","holderKey":"default"}');

describe("the names that a revision answers to", () => {
  test.each([
    ["alone", [], ["default", "luff"]],
    ["beside istiod", [istiod("default"), installed("default")], ["luff"]],
    ["beside an istiod that is scaled to zero", [installed("default")], ["luff"]],
    ["beside an istiod that runs outside the cluster", [istiod("default")], ["luff"]],
    ["with a tag", [istiod("default"), tag("prod", "luff"), tag("next", "default")], ["luff", "prod"]],
    ["with the default tag", [istiod("1-31"), validator("1-31"), tag("default", "luff")], ["default", "luff"]],
    ["with that tag, while an istiod has that name", [istiod("default"), tag("default", "luff")], ["luff"]],
    ["with that tag, once it has stopped", [installed("default"), tag("default", "luff")], ["default", "luff"]],
    ["with a tag that is half moved", [istiod("old"), tag("prod", "old"), tag("prod", "luff")], ["luff"]],
    ["named by the default validator", [istiod("1-31"), validator("luff")], ["default", "luff"]],
    ["when that names another", [luff("luff", 10), istiod("1-31"), validator("1-31")], ["luff"]],
    ["when that outlives istiod", [validator("default")], ["default", "luff"]],
    ["when the default tag outlives istiod", [tag("default", "1-31")], ["luff"]],
    ["with no default, beside an older revision", [luff("luff"), installed("1-31")], ["luff"]],
    ["with no default, beside a newer one", [luff("luff"), installed("a", 26)], ["default", "luff"]],
    ["while an istiod has its very name", [istiod("luff"), tag("prod", "luff")], []],
  ])("%s", (_, signs, names) => expect(standingOf("luff", signs).names).toEqual(names));

  test("a Luff that is called default gives way to the default tag", () => {
    expect(standingOf("default", [luff("default"), luff("next"), tag("default", "next")]).names).toEqual([]);
  });
});

test("a resource's own label comes before its namespace's", () => {
  const standing = standingOf("luff", [istiod("default")]);
  const cases = [["luff", "default"], [undefined, "luff"], ["default", "luff"], ["", "luff"], [], ["gone"]];
  expect(cases.map(([own, namespace]) => isChosen(standing, rev(own), rev(namespace)))).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
  ]);
});

describe("a status that every revision could write", () => {
  const object = (apiVersion, label?) => ({ apiVersion, metadata: { name: "a", labels: rev(label) } });
  const OBJECTS = {
    Ingress: object("networking.k8s.io/v1", "luff"),
    Service: object("v1", "luff"),
    ServiceEntry: object("networking.istio.io/v1"),
    AuthorizationPolicy: object("security.istio.io/v1", "luff"),
    GatewayClass: object("gateway.networking.k8s.io/v1"),
  };
  const written = (signs) =>
    Object.keys(OBJECTS).filter((kind) => writesStatus(standingOf("luff", signs), kind, OBJECTS[kind], rev("luff")));

  test("is istiod's while it holds that lock, unless it cannot see the resource", () => {
    expect(written([istiod("default"), ingressLock, lease("istio-status-leader")])).toEqual(["AuthorizationPolicy"]);
    expect(written([istiod("default"), ingressLock])).toEqual(["Service", "ServiceEntry", "AuthorizationPolicy"]);
    expect(written([installed("default")])).toEqual(Object.keys(OBJECTS));
  });

  test("is the default revision's among those of Luff that run, else the oldest's", () => {
    expect(written([luff("luff"), luff("new", 26)])).toEqual(Object.keys(OBJECTS));
    expect(written([luff("luff"), luff("new", 26), tag("default", "new")])).toEqual(["AuthorizationPolicy"]);
    expect(written([luff("luff"), installed("new"), tag("default", "new")])).toEqual(Object.keys(OBJECTS));
  });
});

test("in any cluster, no two control planes write one status, whatever the order of what they saw", async () => {
  const name = fc.constantFrom("default", "a", "b", "prod");
  const some = fc.uniqueArray(name, { maxLength: 3 });
  const cluster = fc.record({
    luffs: some,
    istiods: some,
    idle: some,
    tags: fc.array(fc.tuple(name, name), { maxLength: 3 }),
    validated: fc.option(name),
    label: fc.option(name, { nil: undefined }),
    since: fc.array(fc.integer({ min: 20, max: 22 }), { minLength: 3, maxLength: 3 }),
  });
  await fc.assert(
    fc.property(cluster, ({ luffs, istiods, idle, tags, validated, label, since }) => {
      const signs = [
        ...luffs.map((it, index) => luff(it, since[index])),
        ...istiods.map((it) => istiod(it, 21)),
        ...idle.map((it) => installed(it, 21)),
        ...tags.map(([from, to]) => tag(from, to)),
        ...(validated ? [validator(validated)] : []),
      ];
      const standings = luffs.map((it) => standingOf(it, signs));
      expect(luffs.map((it) => standingOf(it, signs.toReversed()))).toEqual(standings);
      expect(standings.filter((it) => it.isSteward)).toHaveLength(Math.min(luffs.length, 1));
      const writers = standings.filter((it) => isChosen(it, rev(label), undefined));
      const wanted = label ?? "default";
      const isIstiods = istiods.some(
        (it) =>
          it === wanted ||
          tags.some(([from, to]) => from === wanted && to === it) ||
          (!label && validated === it && !tags.some(([from]) => from === "default")),
      );
      expect(writers.length).toBeLessThanOrEqual(isIstiods ? 0 : 1);
    }),
    runs(2000),
  );
});

test("signs are read as istiod writes them, and anything else is none", () => {
  expect(record("istio-ip-autoallocate", '{"holderIdentity":"a","holderKey":"^1-31","leaseDurationSeconds":9e9}')) //
    .toMatchObject({ revision: "1-31", duty: "addresses", isHeld: true, seconds: 300 });
  expect(record("istio-leader", '{"holderIdentity":"","leaseDurationSeconds":1}').isHeld).toBe(false);
  expect(record("istio-leader", "null").isHeld).toBe(false);
  expect(lease("istio-status-leader", 20, { "leader.istio.io/holder-key": "b" }).revision).toBe("b");
  expect([record("istio-leader", "{"), lease("luff-replica-1"), lease("cert-manager")].filter(Boolean)).toEqual([]);
  const services = ["istiod-a", "istio-ingressgateway"].map((name) =>
    serviceSign({ metadata: { name, labels: rev("a") } }),
  );
  expect(services.map((it) => it?.type)).toEqual(["installed", undefined]);
});

test("beside istiod, addresses are only added", () => {
  const held = [
    { host: "a", value: "240.240.0.1" },
    { host: "gone", value: "240.240.0.2" },
  ];
  const added = { host: "b", value: "240.240.9.9" };
  expect(onlyAdding({ held }, [{ host: "a", value: "240.240.7.7" }, added])).toEqual([...held, added]);
});

test("a machine's entry is stamped again before istiod would take it for a leak", () => {
  const annotations = { "istio.io/workloadController": "a", "istio.io/connectedAt": "2027-01-01T00:00:00Z" };
  const at = (minute, controller = "a") =>
    upkeep({ metadata: { annotations } }, { controller, recorded: true }, `2027-01-01T00:${minute}:00Z`);
  expect([at(14), at(44, "b")]).toEqual([undefined, undefined]);
  expect(at(15)).toEqual({ type: "annotate", annotations: { "istio.io/connectedAt": "2027-01-01T00:15:00Z" } });
});
