import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findResource } from "../../core/model/resource.ts";
import { resourceNamed } from "../../core/render/lookup.ts";
import { layersOf } from "../../core/render/renderers.ts";
import { viewOf } from "../../core/resolve/view.ts";
import { build, Ledger, mesh as meshes, meshOf, proxiesOf, runs } from "../support/arbitraries.ts";

const TYPES = ["clusters", "endpoints", "listeners", "routes", "extensions"] as const;

test("a resource found by name is the one that is served, and none is found that is not", async () => {
  const seen = { served: 0, hidden: 0, patched: 0 };
  await fc.assert(
    fc.property(meshes, (manifests) => {
      const { documents } = new Ledger(manifests);
      const mesh = meshOf(documents);
      mesh.read(() => {
        const views = proxiesOf(build(documents)).map((proxy) => viewOf(mesh, proxy));
        for (const type of TYPES) {
          const stacks = views.map((view) => layersOf(mesh, view, type));
          // The names of every proxy, since a Sidecar or a patch takes some away from others.
          const names = new Set(stacks.flat().flatMap((layer) => layer.entries().map(([name]) => name)));
          for (const [at, view] of views.entries()) {
            if (view.role === "grpc") continue;
            const served = [...names].map((name) => findResource(stacks[at], name));
            const found = [...names].map((name) => resourceNamed(mesh, view, type, name));
            expect(found.map((it) => it && [it.name, it.version])).toEqual(
              served.map((it) => it && [it.name, it.version]),
            );
            for (const it of served) seen[it ? "served" : "hidden"]++;
            seen.patched += served.filter((it) => it?.origins.some(({ kind }) => kind === "EnvoyFilter")).length;
          }
        }
      });
    }),
    runs(40),
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(20);
});
