import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readYaml } from "../../core/ingest/text/yaml.ts";
import { meshOf } from "../authorization/support.ts";
import { asJson, sentBy } from "./policy-support.ts";

const { ISTIO_SRC = "" } = process.env;
const FOLDER = join(ISTIO_SRC, "pilot/pkg/serviceregistry/ambient/testdata");
const file = (name) => readFileSync(join(FOLDER, name), "utf8");

describe.skipIf(!ISTIO_SRC)("Istio's ambient policy cases (needs ISTIO_SRC)", () => {
  const cases = (ISTIO_SRC ? readdirSync(FOLDER) : []).flatMap((name) => /^(.*)-in\.yaml$/.exec(name)?.[1] ?? []);

  test("there are 22", () => expect(cases).toHaveLength(22));

  // Istio's cases leave out the policy that all strict workloads share, and give a manifest no default namespace.
  test.each(cases)("%s", (name) => {
    const sent = sentBy(meshOf([file(`${name}-in.yaml`)])).filter((it) => it.name !== "istio_converted_static_strict");
    const text = file(`${name}.yaml`);
    expect(sent.map(asJson)).toEqual(text ? [{ namespace: "default", ...readYaml(text, expect.unreachable) }] : []);
  });
});
