import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decodedFile } from "../../scripts/program/decoded-file.ts";
import { decodeFile } from "../../scripts/program/descriptors.ts";
import { REPOSITORY } from "../support/cli.ts";

const REFERENCES = ["file", "parent", "message", "enum", "oneof", "input", "output"];

/** All that the library derives from a file, with each link to another descriptor as its name. */
const outline = (file) =>
  JSON.stringify(file, (key, value) => {
    if (key === "proto") return undefined;
    if (key === "dependencies") return value.map(String);
    return REFERENCES.includes(key) && value ? String(value) : value;
  });

test("a descriptor that the build decodes is the one that the library would make", async () => {
  const patterns = ["core/gen/**/*_pb.ts", "node_modules/@bufbuild/protobuf/dist/esm/wkt/**/*_pb.js"];
  const compared = [];
  for (const path of globSync(patterns.map((pattern) => join(REPOSITORY, pattern)))) {
    const base64 = /fileDesc\("([^"]+)"/.exec(readFileSync(path, "utf8"))?.[1];
    const json = base64 && decodeFile(base64);
    if (!json) continue;
    const original = Object.values(await import(path)).find((value) => value.kind === "file");
    expect(outline(decodedFile(json, original.dependencies)), path).toBe(outline(original));
    compared.push(original.name);
  }
  expect(compared).toEqual(expect.arrayContaining(["envoy/config/route/v3/route", "google/protobuf/struct"]));
});
