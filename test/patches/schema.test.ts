import { globSync } from "node:fs";
import { join } from "node:path";
import { nestedTypes } from "@bufbuild/protobuf/reflect";
import { expect, test } from "vitest";
import { PACKAGES } from "../../core/wide/packages.ts";
import { hasPackage, wideMessage } from "../../core/wide/schema.ts";

test("every package loads, with every message that it lists", () => {
  const listed = Object.entries(PACKAGES).flatMap(([home, text]) =>
    Array.from(text.matchAll(/^message (\S+)/gm), ([, name]) => `${home}.${name}`),
  );
  expect(listed.length).toBeGreaterThan(1000);
  expect(listed.filter((name) => !wideMessage(name))).toEqual([]);
});

const fieldText = (field) =>
  field &&
  [field.number, field.jsonName, field.fieldKind, field.message?.typeName, field.enum?.typeName, field.scalar].join();

test("it has every field and value of configuration that Luff's own schema has", async () => {
  const paths = globSync(join(import.meta.dirname, "../../core/gen/**/*.ts"));
  const modules = await Promise.all(paths.map((path) => import(path)));
  const files = modules.flatMap(Object.values).filter((value) => value.kind === "file");
  const configuration = files.filter(
    // The workload API is ztunnel's, and Envoy has only part of it.
    ({ proto: { package: name } }) => name !== "istio.workload" && (hasPackage(name) || name.includes(".extensions.")),
  );
  const messages = configuration.flatMap((file) => [...nestedTypes(file)]).filter(({ kind }) => kind === "message");
  const fields = messages.flatMap((message) => message.fields);
  expect(fields.length).toBeGreaterThan(300);
  const differing = fields.filter((field) => {
    const wide = wideMessage(field.parent.typeName)?.fields.find(({ name }) => name === field.name);
    const lacks = ({ name, number }) => wide?.enum?.values.find((it) => it.name === name)?.number !== number;
    return fieldText(wide) !== fieldText(field) || field.enum?.values.some(lacks);
  });
  expect(differing.map((field) => `${field.parent.typeName}.${field.name}`)).toEqual([]);
});
