import * as fc from "fast-check";
import { expect, test } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { pick, PROXIES } from "../support/arbitraries-names.ts";
import { build, Ledger, mesh, runs } from "../support/arbitraries.ts";
import { proxyFor } from "../support/envoy-model.ts";
import { inlined, validate } from "./validation.ts";

/** Two of three pods and entries take HBONE, with a ztunnel or by themselves. */
function tunnelled(manifest, at) {
  if (!["Pod", "WorkloadEntry"].includes(manifest.kind) || at % 3 === 0) return manifest;
  const [key, mark] =
    at % 3 === 1
      ? ["annotations", { "ambient.istio.io/redirection": "enabled" }]
      : ["labels", { "networking.istio.io/tunnel": "http" }];
  return { ...manifest, metadata: { ...manifest.metadata, [key]: { ...manifest.metadata[key], ...mark } } };
}

test("real Envoy loads what sidecars and gateways get in random ambient meshes", async () => {
  let tunnelling = 0;
  await fc.assert(
    fc.asyncProperty(mesh, pick(...PROXIES), async (manifests, identity) => {
      const plane = build(new Ledger(manifests.map(tunnelled)).documents, { ambient: true });
      const own = proxyFor(plane, identity);
      const proxy = {
        ...own,
        build: "upstream",
        certificates: "agent",
        metadata: { ...own.metadata, ENABLE_HBONE: "true" },
      };
      const snapshot = snapshotToJson(plane.snapshot(proxy));
      if (JSON.stringify(snapshot.endpoints).includes("envoyInternalAddress")) tunnelling++;
      expect(await validate(inlined(snapshot))).toBe("");
    }),
    runs(20),
  );
  expect(tunnelling).toBeGreaterThan(0);
});
