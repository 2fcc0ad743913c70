import { availableParallelism } from "node:os";
import { describe, test, vi } from "vitest";
import { askLuff, OWN_SCHEMA, planeOf } from "../../parity/luff.ts";
import { outsideScenarios } from "../../parity/outside.ts";
import { ownScenarios } from "../../parity/scenario.ts";
import { inlined, validate } from "./validation.ts";

vi.setConfig({ maxConcurrency: availableParallelism() });

/** Many proxies of many scenarios are sent the same. */
const verdicts = new Map<string, Promise<string>>();

/** A patch may add a filter that only its author's own build of Envoy has. Here those are called `acme`. */
function withoutPrivateFilters(object) {
  const configPatches = object.spec?.configPatches?.filter((patch) => !JSON.stringify(patch).includes("/acme."));
  return configPatches ? { ...object, spec: { ...object.spec, configPatches } } : object;
}

async function expectAccepted([, read], { expect }) {
  const { objects, clients, ambient } = read();
  const plane = planeOf(objects.map(withoutPrivateFilters), ambient);
  for (const client of clients.filter(({ role }) => role !== "grpc" && role !== "ztunnel")) {
    // Its extensions tell Luff that this is upstream's Envoy, which lacks Istio's filters.
    const node = { ...client.node, extensions: [{ name: "envoy.filters.http.router" }] };
    const resources = inlined(await askLuff(plane, { ...client, node }, OWN_SCHEMA));
    const key = JSON.stringify(resources);
    if (!verdicts.has(key)) verdicts.set(key, validate(resources));
    expect(await verdicts.get(key), client.name).toBe("");
  }
}

describe.concurrent("real Envoy loads what Luff makes of the project's scenario", () => {
  test.for([...ownScenarios()])("%s", expectAccepted);
});

describe.concurrent.skipIf(!process.env.ISTIO_SRC)(
  "real Envoy loads what Luff makes of Istio's (needs ISTIO_SRC)",
  () => {
    test.for(process.env.ISTIO_SRC ? [...outsideScenarios()] : [["samples"]])("%s", expectAccepted);
  },
);
