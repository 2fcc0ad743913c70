// Holds what the parity runner has compared with istiod. `npx vitest run test/parity -u` writes the files anew.
import { globSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { askLuff, OWN_SCHEMA, planeOf } from "../../parity/luff.ts";
import { DATA, ownScenarios } from "../../parity/scenario.ts";
import { goldenText } from "./golden-text.ts";

const SCENARIOS = ownScenarios();
const GOLDEN = join(DATA, "golden");

async function configsOf({ objects, clients, ambient }) {
  const plane = planeOf(objects, ambient);
  return Promise.all(
    clients.map(async (client) => ({ ...client, ambient, config: await askLuff(plane, client, OWN_SCHEMA) })),
  );
}

let cast;
beforeAll(async () => {
  const own = [...SCENARIOS].filter(([name]) => name.startsWith("cast/"));
  cast = (await Promise.all(own.map(([, read]) => configsOf(read())))).flat();
});

// The cast's files are whole. Any other has only what differs from the same proxy in the cast, or one of its role.
test.for([...SCENARIOS])("%s", async ([scenario, read]) => {
  const known = {};
  const text = [];
  for (const { name, role, ambient, config } of await configsOf(read())) {
    const peers = cast.filter((it) => it.ambient === ambient && it.role === role);
    const like = peers.find((it) => it.name === name) ?? peers[0];
    const base = scenario.startsWith("cast/") ? undefined : like;
    text.push(
      `# ${name}${base ? `, against the cast's ${base.name}` : ""}`,
      goldenText(name, base?.config, config, known),
    );
  }
  await expect(text.join("\n")).toMatchFileSnapshot(join(GOLDEN, `${scenario}.txt`));
});

test("every golden file has a scenario", () => {
  expect(globSync("*/*.txt", { cwd: GOLDEN }).filter((file) => !SCENARIOS.has(file.slice(0, -4)))).toEqual([]);
});
