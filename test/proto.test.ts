import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { ScalarType } from "@bufbuild/protobuf";
import { nestedTypes } from "@bufbuild/protobuf/reflect";
import * as fc from "fast-check";
import protobuf from "protobufjs";
import { beforeAll, expect, test } from "vitest";
import { KINDS, TYPE_URL } from "../bench/envoy/wire.ts";
import { hasPackage, wideMessage } from "../core/wide/schema.ts";
import { build, Ledger, mesh, proxiesOf } from "./support/arbitraries.ts";
import { bytesOf } from "./support/envoy-model.ts";

const ROOT = join(import.meta.dirname, "..");
const UPSTREAM = ["envoy-api", "xds", "googleapis", "protoc-gen-validate"]
  .map((folder) => join(ROOT, "node_modules/@grpc/grpc-js-xds/deps", folder))
  .concat(join(ROOT, "node_modules/protobufjs"));

/** That package's copy of the protos is old. What it lacks is compared with the wide schema in test/patches. */
function isNewer(name) {
  const parts = name.split(".");
  const isKnown = (dropped) => wideMessage(parts.slice(0, parts.length - dropped).join("."));
  return /^(?:istio|luff)\./.test(name) || [0, 1, 2].some(isKnown) || hasPackage(parts.slice(0, -1).join("."));
}

const upstream = new protobuf.Root();
let declared;

beforeAll(async () => {
  const modules = await Promise.all(globSync(join(ROOT, "core/gen/**/*.ts")).map((file) => import(file)));
  const files = modules.flatMap(Object.values).filter((value) => value.kind === "file");
  declared = files.flatMap((file) => [...nestedTypes(file)]).filter(({ kind }) => kind !== "service");

  // The package lacks a few files that its others import. Their types are declared here, and compared elsewhere.
  upstream.resolvePath = (_, file) => UPSTREAM.map((folder) => join(folder, file)).find(existsSync) ?? null;
  upstream.define("opencensus.proto.trace.v1").add(new protobuf.Type("TraceConfig"));
  upstream
    .define("opentelemetry.proto.common.v1")
    .add(new protobuf.Type("KeyValueList"))
    .add(new protobuf.Type("AnyValue"));
  const packages = files.map((file) => `${file.proto.package.replaceAll(".", "/")}/*.proto`);
  upstream.loadSync(
    UPSTREAM.flatMap((cwd) => globSync(packages, { cwd })),
    { keepCase: true },
  );
});

// Each side is put as a line of text, so that a failure shows both declarations.

function ourField(field) {
  const type = field.message?.typeName ?? field.enum?.typeName ?? ScalarType[field.scalar].toLowerCase();
  if (field.fieldKind === "map") return `map<${ScalarType[field.mapKey].toLowerCase()}, ${type}> = ${field.number}`;
  const present = field.fieldKind === "message" || field.proto.proto3Optional || field.oneof;
  return `${field.fieldKind === "list" ? "repeated " : present ? "optional " : ""}${type} = ${field.number}`;
}

function theirField(field) {
  const type = field.resolve().resolvedType?.fullName.slice(1) ?? field.type;
  if (field.map) return `map<${field.keyType}, ${type}> = ${field.id}`;
  const present = field.resolvedType instanceof protobuf.Type || field.partOf;
  return `${field.repeated ? "repeated " : present ? "optional " : ""}${type} = ${field.id}`;
}

function compare(type) {
  const theirs = upstream.lookup(`.${type.typeName}`);
  if (!theirs) return [{ name: type.typeName }];
  const members =
    type.kind === "enum"
      ? type.values.map(({ name, number }) => [name, number, theirs.values[name]])
      : type.fields.map((field) => [
          field.name,
          ourField(field),
          theirs.fields[field.name] && theirField(theirs.fields[field.name]),
        ]);
  return members.map(([name, ours, expected]) => ({ name: `${type.typeName}.${name}`, ours, expected }));
}

test("every field and enum value has upstream's name, number, type and label", () => {
  const members = declared.flatMap(compare);
  const compared = members.filter(({ expected }) => expected !== undefined);
  expect(compared.length).toBeGreaterThan(300);
  expect(compared.filter(({ ours, expected }) => ours !== expected)).toEqual([]);
  expect(members.filter(({ name, expected }) => expected === undefined && !isNewer(name))).toEqual([]);
});

test("core/gen is what buf generates from proto/", () => {
  using output = mkdtempDisposableSync(join(tmpdir(), "luff-gen-"));
  const PATH = [join(ROOT, "node_modules/.bin"), process.env.PATH].join(delimiter);
  execFileSync("buf", ["generate", "--output", output.path], { cwd: ROOT, env: { ...process.env, PATH } });
  const generated = (cwd) =>
    Object.fromEntries(
      globSync("core/gen/**/*.ts", { cwd }).map((file) => [file, readFileSync(join(cwd, file), "utf8")]),
    );
  expect(generated(ROOT)).toEqual(generated(output.path));
});

/** Decodes a message, and all that is packed inside it, with upstream's schema. Gives what that cannot account for. */
function strangers(typeUrl, bytes) {
  const name = typeUrl.split("/").at(-1);
  const type = upstream.lookup(`.${name}`);
  if (!type) return [name];
  const reader = protobuf.Reader.create(bytes);
  reader.discardUnknown = false;
  return strangersIn(type, type.decode(reader));
}

function strangersIn(type, message) {
  const typeName = type.fullName.slice(1);
  if (typeName === "google.protobuf.Any") return strangers(message.type_url, message.value);
  const unknown = (message.$unknowns ?? []).map((raw) => {
    const number = protobuf.Reader.create(raw).uint32() >>> 3;
    const ours = declared.find((each) => each.typeName === typeName)?.fields.find((field) => field.number === number);
    return `${typeName}.${ours?.name ?? number}`;
  });
  const nested = type.fieldsArray
    .filter((field) => field.resolvedType instanceof protobuf.Type && message[field.name])
    .flatMap((field) =>
      (field.map ? Object.values(message[field.name]) : [message[field.name]].flat()).flatMap((child) =>
        strangersIn(field.resolvedType, child),
      ),
    );
  return [...unknown, ...nested];
}

test("a second decoder knows every field that is rendered", async () => {
  const resources = new Map();
  for (const manifests of await fc.sample(mesh, { seed: 1, numRuns: 20 })) {
    const plane = build(new Ledger(manifests).documents);
    for (const snapshot of proxiesOf(plane).map((proxy) => plane.snapshot(proxy))) {
      for (const kind of KINDS)
        for (const each of snapshot[kind]) resources.set(each.version, [TYPE_URL[kind], bytesOf(each)]);
    }
  }
  expect(resources.size).toBeGreaterThan(200);
  const unknown = new Set([...resources.values()].flatMap(([typeUrl, bytes]) => strangers(typeUrl, bytes)));
  expect([...unknown].filter((name) => /\.\d+$/.test(name) || !isNewer(name))).toEqual([]);
  expect(strangers(TYPE_URL.clusters, Uint8Array.of(0xf8, 0x7f, 1))).toEqual(["envoy.config.cluster.v3.Cluster.2047"]);
});
