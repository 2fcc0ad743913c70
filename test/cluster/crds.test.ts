import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { customResourceDefinitions } from "../../core/index.ts";

const { ISTIO_SRC = "" } = process.env;
const MAIN = join(import.meta.dirname, "../../adapters/node/cli/main.ts");
const install = (...args) => spawnSync(process.execPath, [MAIN, "install", ...args], { encoding: "utf8", env: {} });

test("luff install --crds prints the CRDs, and nothing else", () => {
  expect(loadAll(install("--crds", "--offline").stdout)).toEqual(customResourceDefinitions());
});

/** Where our schema would refuse or drop what theirs takes. */
function narrowings(ours, theirs, path) {
  if (!ours.type || !theirs) return [];
  if (theirs.type && ours.type !== theirs.type) return [path];
  if (ours.properties && !ours["x-kubernetes-preserve-unknown-fields"]) return [path];
  return [
    ...Object.entries(ours.properties ?? {}).flatMap(([key, it]) =>
      narrowings(it, theirs.properties?.[key], `${path}.${key}`),
    ),
    ...["items", "additionalProperties"].flatMap((key) => (ours[key] ? narrowings(ours[key], theirs[key], path) : [])),
  ];
}

const outline = ({ metadata, spec: { names, scope, versions } }) => [
  metadata.name,
  { names, scope, versions: Object.fromEntries(versions.map((it) => [it.name, [it.served, it.subresources]])) },
];

test.skipIf(!ISTIO_SRC)("they have the names, versions and types of Istio's (needs ISTIO_SRC)", () => {
  const theirs = loadAll(readFileSync(join(ISTIO_SRC, "manifests/charts/base/files/crd-all.gen.yaml"), "utf8"));
  const ours = customResourceDefinitions();
  expect(Object.fromEntries(ours.map(outline))).toEqual(Object.fromEntries(theirs.map(outline)));
  const schemaIn = (crds, name) => crds.find((it) => it.metadata.name === name).spec.versions[0].schema.openAPIV3Schema;
  const names = ours.map(({ metadata }) => metadata.name);
  expect(names.flatMap((name) => narrowings(schemaIn(ours, name), schemaIn(theirs, name), name))).toEqual([]);
  expect(schemaIn(ours, "virtualservices.networking.istio.io").properties.spec.properties.hosts.type).toBe("array");
});
