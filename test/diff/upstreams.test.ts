import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UpstreamChanges } from "../../core/diff/upstreams.ts";
import { allResources } from "../../core/model/resource.ts";
import { layersOf } from "../../core/render/renderers.ts";
import { viewOf } from "../../core/resolve/view.ts";
import { build, Ledger, mesh as meshes, meshOf, proxiesOf, runs } from "../support/arbitraries.ts";

const isRouting = ({ kind }) =>
  /^(VirtualService|DestinationRule|.*Route|AuthorizationPolicy|RequestAuth.*)$/.test(kind);

const versionsOf = (layers) => new Map(allResources(layers).map(({ name, version }) => [name, version]));

test("the clusters and endpoints that a change of routing is said to reach are those that differ", async () => {
  const seen = { same: 0, different: 0 };
  await fc.assert(
    fc.property(meshes, meshes, (first, second) => {
      const changed = [...first.filter((it, at) => !isRouting(it) || at % 2 === 0), ...second.filter(isRouting)];
      const documents = [first, changed].map((manifests) => new Ledger(manifests).documents);
      const sides = documents.map(meshOf);
      const changes = new UpstreamChanges(sides, new Set([...first, ...second].filter(isRouting).map((it) => it.kind)));
      const compare = (proxy, type) => {
        const views = sides.map((mesh) => viewOf(mesh, proxy));
        const said = changes.between(views, type);
        if (!said) return;
        const [before, after] = sides.map((mesh, side) => versionsOf(layersOf(mesh, views[side], type)));
        const names = new Set([...before.keys(), ...after.keys()]);
        expect(new Set(said)).toEqual(new Set([...names].filter((name) => before.get(name) !== after.get(name))));
        seen[said.length > 0 ? "different" : "same"]++;
      };
      const compareAll = () => {
        for (const proxy of proxiesOf(build(documents[0])))
          for (const type of ["clusters", "endpoints"]) compare(proxy, type);
      };
      sides[0].read(() => sides[1].read(compareAll));
    }),
    runs(30),
  );
  expect(Math.min(seen.same, seen.different)).toBeGreaterThan(20);
});
