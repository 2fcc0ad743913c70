// Rewrites core/wide/packages.ts from the Go modules in which Envoy and Istio publish their APIs. Needs `go`.
import { execFileSync } from "node:child_process";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import {
  type DescriptorProto,
  type EnumDescriptorProto,
  type FieldDescriptorProto,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as FieldType,
  type FileDescriptorProto,
  FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";
import { compareText, groupBy } from "../core/base/order.ts";

/** Each module, and the folder of it to read. */
const MODULES = {
  "github.com/envoyproxy/go-control-plane/envoy@v1.40.0": ".",
  "github.com/envoyproxy/go-control-plane/contrib@v1.36.1-0.20260713214202-ca8ce173c36f": ".",
  "github.com/cncf/xds/go@v0.0.0-20260202195803-dba9d589def2": ".",
  "istio.io/api@v1.31.0": "envoy",
  "cel.dev/expr@v0.25.1": ".",
  "go.opentelemetry.io/proto/otlp@v1.10.0": ".",
  "google.golang.org/genproto/googleapis/api@v0.0.0-20260427160629-7cedc36a6bc4": "expr",
  "google.golang.org/genproto/googleapis/rpc@v0.0.0-20260427160629-7cedc36a6bc4": "status",
};

/** The packages whose messages a patch may name. Of the rest, only what these refer to is kept. */
const CONFIGURATION =
  /^(envoy\.(extensions\.|tcp\.|config\.[\w.]+\.v3|type\.matcher\.v3)|(xds|udpa)\.type\.|istio\.|stats$|io\.istio\.)/;

const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Takes and gives one character for each byte. */
const unescaped = (literal: string): string =>
  literal.replace(/\\(x..|u....|U.{8}|.)/g, (_, code: string) => {
    if (code.length === 1) return ESCAPES[code] ?? code;
    const character = String.fromCodePoint(parseInt(code.slice(1), 16));
    return code.length === 3 ? character : Buffer.from(character).toString("latin1");
  });

/** Generated Go holds its file's descriptor as a string or, from an older generator, as a list of bytes. */
function descriptorIn(source: string): FileDescriptorProto[] {
  const [, text, list] = /_rawDesc = (?:"" \+\n((?:\t".*\n)+)|(?:string\()?\[\]byte\{([^}]*))/.exec(source) ?? [];
  const lines = text?.match(/".*"/g)?.map((line) => unescaped(line.slice(1, -1)));
  const bytes = lines ? Buffer.from(lines.join(""), "latin1") : list && Uint8Array.from(list.match(/0x../g)!, Number);
  return bytes ? [fromBinary(FileDescriptorProtoSchema, bytes)] : [];
}

const files = Object.entries(MODULES).flatMap(([module, folder]) => {
  const answer = execFileSync("go", ["mod", "download", "-json", module], { cwd: tmpdir(), encoding: "utf8" });
  const cwd = join((JSON.parse(answer) as { Dir: string }).Dir, folder);
  return globSync("**/*.pb.go", { cwd }).flatMap((file) => descriptorIn(readFileSync(join(cwd, file), "latin1")));
});

interface Declared {
  readonly home: string;
  /** Within its package. */
  readonly name: string;
  readonly type: DescriptorProto | EnumDescriptorProto;
}

const declared = new Map<string, Declared>();
function declare(home: string, prefix: string, types: readonly Declared["type"][]): void {
  for (const type of types) {
    const name = prefix + type.name;
    declared.set(`.${home}.${name}`, { home, name, type });
    if ("field" in type) declare(home, `${name}.`, [...type.nestedType, ...type.enumType]);
  }
}
for (const file of files) declare(file.package, "", [...file.messageType, ...file.enumType]);

const kept = new Set<Declared>();
function keep(fullName: string): void {
  if (fullName === "" || fullName.startsWith(".google.protobuf.")) return;
  const found = declared.get(fullName);
  if (!found) throw new Error(`none of the modules declares ${fullName}`);
  if (kept.has(found)) return;
  kept.add(found);
  if (found.name.includes(".")) keep(fullName.replace(/\.\w+$/, ""));
  if ("field" in found.type) for (const field of found.type.field) keep(field.typeName);
}
for (const [fullName, { home }] of declared) if (CONFIGURATION.test(home)) keep(fullName);

function fieldText(home: string, field: FieldDescriptorProto, inOneof: boolean): string {
  const other = declared.get(field.typeName);
  const named = other?.home === home ? other.name : field.typeName.replace(".google.protobuf.", "$");
  const type = field.typeName
    ? `${field.type === FieldType.ENUM ? "#" : ""}${named}`
    : FieldType[field.type].toLowerCase();
  const list = field.label === Label.REPEATED ? "*" : "";
  return `${field.name}:${field.number}:${list}${type}${inOneof ? `:${field.oneofIndex}` : ""}`;
}

function line({ home, name, type }: Declared): string {
  if ("value" in type) return ["enum", name, ...type.value.map((it) => `${it.name}:${it.number}`)].join(" ");
  const fields = type.field.map((field) => fieldText(home, field, Object.hasOwn(field, "oneofIndex")));
  return [type.options?.mapEntry ? "entry" : "message", name, ...fields].join(" ");
}

const packages = [...groupBy(kept, ({ home }) => home)]
  .toSorted(([a], [b]) => compareText(a, b))
  .map(([home, types]) => {
    const lines = types.toSorted((a, b) => compareText(a.name, b.name)).map(line);
    return `"${home}": \`${lines.join("\n")}\`,\n`;
  });

writeFileSync(
  join(import.meta.dirname, "../core/wide/packages.ts"),
  "// Generated by scripts/wide-schema.ts. schema.ts describes the notation.\n" +
    `export const PACKAGES: Readonly<Record<string, string>> = {\n${packages.join("")}};\n`,
);
console.log(`${kept.size} types in ${packages.length} packages`);
