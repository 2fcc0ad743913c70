import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Pair } from "../../core/graph/pair.ts";
import { allResources } from "../../core/model/resource.ts";
import { layersOf } from "../../core/render/renderers.ts";
import { addressLayers } from "../../core/render/ztunnel/addresses.ts";
import { authorizationLayers } from "../../core/render/ztunnel/authorizations.ts";
import { viewOf } from "../../core/resolve/view.ts";
import { build, edit, Ledger, mesh as meshes, meshOf, proxiesOf, runs } from "../support/arbitraries.ts";

const TYPES = ["clusters", "endpoints", "listeners", "routes", "extensions"] as const;

const served = (mesh, proxies) =>
  [
    ...proxies.flatMap((proxy) => TYPES.map((type) => layersOf(mesh, viewOf(mesh, proxy), type))),
    addressLayers(mesh, undefined),
    authorizationLayers(mesh),
  ].map((layers) => allResources(layers).map(({ name, version }) => `${name} ${version}`));

test("each mesh of a pair renders what it does alone, whichever is asked first", async () => {
  let differing = 0;
  await fc.assert(
    fc.property(meshes, edit, fc.boolean(), (manifests, { put, remove }, backwards) => {
      const ledger = new Ledger(manifests);
      const old = ledger.documents;
      ledger.record({ put, remove, how: "patch" });
      const proxies = proxiesOf(build(old));
      const pair = [meshOf(old), meshOf(ledger.documents)] as const;
      const asked = backwards ? pair.toReversed() : pair;
      const together = new Pair(pair, false).during(() => asked.map((mesh) => served(mesh, proxies)));
      expect(together).toEqual(asked.map((mesh) => mesh.read(() => served(mesh, proxies))));
      differing += Number(JSON.stringify(together[0]) !== JSON.stringify(together[1]));
    }),
    runs(12),
  );
  expect(differing).toBeGreaterThan(3);
});
