import { fromBinary } from "@bufbuild/protobuf";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Scope } from "../../core/gen/istio/security/authorization_pb.ts";
import { AddressSchema } from "../../core/gen/istio/workload/workload_pb.ts";
import { ControlPlane, parseManifests } from "../../core/index.ts";
import { pick } from "../support/arbitraries-names.ts";
import { apply, build, edit, Ledger, runs } from "../support/arbitraries.ts";
import { manifest, service } from "../support/mesh.ts";
import { ambientMesh } from "../support/arbitraries-addresses.ts";
import { guard, ModelZtunnel, podOn, policy } from "./address-support.ts";

const versionsOf = (resources) => Object.fromEntries(resources.map(({ name, version }) => [name, version]));

function listsOnlyWhatItHas({ held }) {
  for (const [name, { policies }] of held.addresses) {
    const lacking = policies.find((it) => !held.authorizations.has(it));
    if (lacking) throw new Error(`${name} lists ${lacking}, which its ztunnel lacks`);
  }
}

/** `shop/always` applies to every pod in each of its forms. */
function neverLapses({ held }) {
  if (held.authorizations.get("shop/always")?.scope === Scope.NAMESPACE) return;
  for (const [name, { policies }] of held.addresses) {
    if (name.includes("//Pod/") && !policies.includes("shop/always")) throw new Error(`${name} has lost shop/always`);
  }
}

/** Each slot is one resource in one of its forms, or absent. */
const SLOTS = [
  [policy("shop/always", "selector: { matchLabels: { tier: web } }"), policy("shop/always", "action: ALLOW")],
  ...["one", "two", "three"].map((name) => [
    "",
    guard(`shop/${name}`, "till"),
    guard(`shop/${name}`, "cart"),
    policy(`shop/${name}`, "action: DENY, rules: [{}]"),
  ]),
  ["", manifest("PeerAuthentication", "shop/all", "mtls: { mode: STRICT }")],
  [
    "",
    manifest(
      "PeerAuthentication",
      "shop/till",
      "selector: { matchLabels: { app: till } }, mtls: { mode: STRICT }, portLevelMtls: { 80: { mode: PERMISSIVE } }",
    ),
  ],
  ["", service("shop/till", "10.96.0.1")],
  ...["a", "b", "c"].map((name, at) => [
    "",
    ...["till", "cart"].map((app) =>
      podOn(`node-${name}`, `shop/${name}`, `10.1.0.${at + 1}`, `app: ${app}, tier: web`),
    ),
  ]),
].map((forms) => forms.map((text) => parseManifests(text).documents));

const change = fc.array(fc.tuple(fc.nat(SLOTS.length - 1), fc.nat(11)), { minLength: 1, maxLength: 4 });
const event = fc.oneof(
  { weight: 12, arbitrary: pick("pull", "pull", "deliverRequest", "deliverResponse", "settle") },
  { weight: 4, arbitrary: fc.record({ change, lagging: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ replica: pick(0, 1), policiesFirst: fc.boolean() }) },
  {
    weight: 1,
    arbitrary: fc.record({
      unreadable: pick("shop/one", "shop/two", "istio-system/istio_converted_static_strict", "Kubernetes//Pod/shop/a"),
    }),
  },
);

test("at no point of any stream does a workload list a policy that its ztunnel lacks, or lose one, and each converges", async () => {
  let listed = 0;
  const check = (ztunnel) => {
    listsOnlyWhatItHas(ztunnel);
    neverLapses(ztunnel);
    if ([...ztunnel.held.addresses.values()].some(({ policies }) => policies.length > 0)) listed++;
  };
  const events = fc.noBias(fc.array(event, { minLength: 30, maxLength: 70 }));
  await fc.assert(
    fc.property(fc.boolean(), events, (isOnDemand, steps) => {
      const forms = SLOTS.map(() => 1);
      const replicas = [new ControlPlane(), new ControlPlane()];
      const update = (plane) =>
        apply(plane, { put: SLOTS.flatMap((slot, at) => slot[forms[at] % slot.length]), prune: true });
      replicas.forEach(update);
      const ztunnel = new ModelZtunnel(check, isOnDemand ? ["/10.96.0.1", "/10.1.0.2"] : undefined);
      ztunnel.connect(replicas[0]);
      let everRefuses = false;
      for (const step of steps) {
        if (typeof step === "string") ztunnel[step]();
        else if (step.unreadable) everRefuses = Boolean(ztunnel.unreadable.add(step.unreadable));
        else if (step.change) {
          for (const [slot, form] of step.change) forms[slot] = form;
          replicas.slice(0, step.lagging ? 1 : 2).forEach(update);
        } else {
          ztunnel.connect(replicas[step.replica], step.policiesFirst ? ["authorizations", "addresses"] : undefined);
        }
      }
      replicas.forEach(update);
      ztunnel.settle();
      if (everRefuses) {
        ztunnel.unreadable.clear();
        ztunnel.connect(replicas[1]);
        ztunnel.settle();
      }
      const { addresses, authorizations } = replicas[0].ztunnelSnapshot();
      expect(ztunnel.versions("authorizations")).toEqual(versionsOf(authorizations));
      const always = ["Kubernetes//Pod/shop/a", "Kubernetes//Pod/shop/b", "shop/till.shop.svc.cluster.local"];
      const due = addresses.filter(
        ({ name }) => !isOnDemand || always.includes(name) || ztunnel.held.addresses.has(name),
      );
      expect(ztunnel.versions("addresses")).toEqual(versionsOf(due));
    }),
    runs(200),
  );
  expect(listed).toBeGreaterThan(2000);
});

test("in any mesh, addresses are well formed and the same however they were reached", async () => {
  let memberships = 0;
  await fc.assert(
    fc.property(
      ambientMesh,
      fc.array(edit, { maxLength: 6, size: "max" }),
      fc.boolean(),
      (manifests, edits, offline) => {
        const ledger = new Ledger(manifests);
        const plane = build(ledger.documents, { offline });
        const ztunnel = new ModelZtunnel(listsOnlyWhatItHas);
        ztunnel.connect(plane);
        for (const step of edits) {
          ztunnel.settle();
          apply(plane, ledger.record(step));
        }
        ztunnel.settle();
        const { addresses } = build(ledger.documents.toReversed(), { offline }).ztunnelSnapshot();
        expect(ztunnel.versions("addresses")).toEqual(versionsOf(addresses));
        for (const { name, parts } of addresses) {
          const { workload, service } = fromBinary(AddressSchema, Buffer.concat(parts));
          expect(name).toBe(workload?.uid ?? `${service.namespace}/${service.hostname}`);
          const ips = workload?.addresses ?? service.addresses.map(({ address }) => address);
          expect(ips.filter(({ length }) => length !== 4 && length !== 16)).toEqual([]);
          const served = Object.keys(workload?.services ?? {});
          expect(served.filter((it) => !ztunnel.held.addresses.has(it))).toEqual([]);
          memberships += served.length;
        }
      },
    ),
    runs(30),
  );
  expect(memberships).toBeGreaterThan(30);
});
