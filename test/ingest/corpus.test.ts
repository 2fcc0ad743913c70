import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ingest, parseManifests } from "../../core/ingest/index.ts";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { read } from "./read.ts";

const ISTIO_SRC = process.env.ISTIO_SRC;
const textOf = (...path) => readFileSync(join(ISTIO_SRC, ...path), "utf8");
const valuesOf = (...path) => parseManifests(textOf(...path)).documents.map(({ value }) => value);

describe.skipIf(!ISTIO_SRC)("Istio's own files (needs ISTIO_SRC)", () => {
  test.each([
    ["samples", []],
    // The API server refuses these too: a name in capitals, and a field that was removed.
    [
      "tests/testdata",
      [
        "BACKEND metadata.name",
        "websocket-route spec.http[0].websocketUpgrade",
        "websocket-route2 spec.http[0].websocketUpgrade",
      ],
    ],
  ])("%s has no errors but the real ones", (directory, expected) => {
    const files = readdirSync(join(ISTIO_SRC, directory), { recursive: true }).filter((file) => file.endsWith(".yaml"));
    const errors = files
      .flatMap((file) => read(textOf(directory, file), { offline: true }).diagnostics)
      .filter(({ severity }) => severity === "error");
    expect(files.length).toBeGreaterThan(30);
    expect(errors.map(({ source }) => `${source.name} ${source.field}`).toSorted()).toEqual(expected);
  });

  const cases =
    "authz destinationrule envoyfilter peerauth reqauth serviceentry telemetry wasm workloadentry workloadgroup"
      .split(" ")
      .flatMap((kind) => [`${kind}-valid`, `${kind}-invalid`]);
  test.each(cases)("the validation corpus agrees on %s", (name) => {
    const values = valuesOf("pkg/config/validation/testdata/crds", `${name}.yaml`);
    const refused = values.filter(({ _err, ...value }) =>
      ingest({ value }, DEFAULT_SETTINGS).diagnostics.some(({ severity }) => severity === "error"),
    );
    expect(values.length).toBeGreaterThan(0);
    expect(refused).toEqual(name.endsWith("-invalid") ? values : []);
  });

  /** A value that has every field of an OpenAPI schema. It need not be valid. */
  function everyField({ properties, items, additionalProperties }) {
    if (properties) return Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, everyField(each)]));
    if (items) return [everyField(items)];
    return additionalProperties ? { key: everyField(additionalProperties) } : "x";
  }

  test("every kind, version and field of the CRDs is known", () => {
    const crds = valuesOf("manifests/charts/base/files/crd-all.gen.yaml");
    const unknown = crds.flatMap(({ spec: { group, names, versions } }) =>
      versions.flatMap(({ name, schema }) => {
        const value = { ...everyField(schema.openAPIV3Schema), apiVersion: `${group}/${name}`, kind: names.kind };
        return ingest({ value }, DEFAULT_SETTINGS).diagnostics.filter(({ code }) => code.startsWith("unknown-"));
      }),
    );
    expect(crds.length).toBeGreaterThan(10);
    expect(unknown).toEqual([]);
  });
});
