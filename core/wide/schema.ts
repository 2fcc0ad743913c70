/**
 * Envoy's whole schema, for EnvoyFilter. A package becomes descriptors only when something names it.
 *
 * In `packages.ts` a package has a line for each type, outer types first: `message`, `entry` (of a map) or `enum`, its
 * name, then its members. A value is `NAME:NUMBER`. A field is `name:NUMBER:type`, then `:INDEX` if it is in a oneof.
 * A type may start with `*` for repeated and `#` for an enum. `$` stands for `.google.protobuf.`, and a name with
 * neither that nor a leading dot is of the same package.
 */
import {
  create,
  createFileRegistry,
  createRegistry,
  type DescFile,
  type DescMessage,
  type Registry,
} from "@bufbuild/protobuf";
import {
  type DescriptorProto,
  DescriptorProtoSchema,
  EnumDescriptorProtoSchema,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as FieldType,
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_empty,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
  file_google_protobuf_wrappers,
  FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";
import { PACKAGES } from "./packages.ts";

const WELL_KNOWN = [
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_empty,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
  file_google_protobuf_wrappers,
];

/** Packages are in lower case, and types start with a capital. */
export const packageOf = (typeName: string): string => typeName.replace(/^\./, "").replace(/\.[A-Z].*/s, "");

function fieldOf(home: string, text: string) {
  const [name = "", number, written = "", oneof] = text.split(":");
  const [, list, isEnum, type = ""] = /^(\*?)(#?)(.*)/.exec(written)!;
  const scalar = /^[a-z]/.test(type) ? FieldType[type.toUpperCase() as keyof typeof FieldType] : undefined;
  const typeName = /^[$.]/.test(type) ? type.replace("$", ".google.protobuf.") : `.${home}.${type}`;
  return {
    name,
    jsonName: name.replace(/_+(.)/g, (_, next: string) => next.toUpperCase()),
    number: Number(number),
    label: list ? Label.REPEATED : Label.OPTIONAL,
    type: scalar ?? (isEnum ? FieldType.ENUM : FieldType.MESSAGE),
    typeName: scalar ? undefined : typeName,
    oneofIndex: oneof === undefined ? undefined : Number(oneof),
  };
}

function fileOf(home: string) {
  const file = create(FileDescriptorProtoSchema, { name: `${home}.proto`, package: home, syntax: "proto3" });
  const messages = new Map<string, DescriptorProto>();
  const uses = new Set<string>();
  for (const line of PACKAGES[home]!.split("\n")) {
    const [kind, path = "", ...members] = line.split(" ");
    const dot = path.lastIndexOf(".");
    const name = path.slice(dot + 1);
    const parent = dot < 0 ? undefined : messages.get(path.slice(0, dot));
    if (kind === "enum") {
      const value = members.map((it) => it.split(":")).map(([label, at]) => ({ name: label, number: Number(at) }));
      (parent ?? file).enumType.push(create(EnumDescriptorProtoSchema, { name, value }));
      continue;
    }
    const field = members.map((member) => fieldOf(home, member));
    const oneofs = Math.max(0, ...field.map(({ oneofIndex = -1 }) => oneofIndex + 1));
    const oneofDecl = Array.from({ length: oneofs }, (_, at) => ({ name: `oneof${at}` }));
    const options = kind === "entry" ? { mapEntry: true } : undefined;
    const message = create(DescriptorProtoSchema, { name, field, oneofDecl, options });
    messages.set(path, message);
    (parent?.nestedType ?? file.messageType).push(message);
    for (const { typeName } of field) if (typeName) uses.add(packageOf(typeName));
  }
  return { file, uses: [...uses].filter((other) => other !== home && other in PACKAGES) };
}

const files = new Map<string, DescFile>(WELL_KNOWN.map((file) => [file.proto.name, file]));
const registries = new Map<string, Registry>();

/** The types of a package, and of all that it uses. */
function load(home: string): Registry {
  const known = registries.get(home);
  if (known) return known;
  const { file, uses } = fileOf(home);
  uses.forEach(load);
  file.dependency = [...WELL_KNOWN.map(({ proto }) => proto.name), ...uses.map((other) => `${other}.proto`)];
  const registry = createFileRegistry(file, (name) => files.get(name));
  files.set(file.name, registry.getFile(file.name)!);
  registries.set(home, registry);
  return registry;
}

export const hasPackage = (home: string): boolean => Object.hasOwn(PACKAGES, home);

export const packageNames = (): string[] => Object.keys(PACKAGES);

export function wideMessage(typeName: string): DescMessage | undefined {
  const home = packageOf(typeName);
  if (home === "google.protobuf") return createRegistry(...WELL_KNOWN).getMessage(typeName);
  return hasPackage(home) ? load(home).getMessage(typeName) : undefined;
}

/** For JSON, which looks up the type of each `Any`. */
export function wideRegistry(others: Registry = createRegistry()): Registry {
  const getMessage = (typeName: string) => wideMessage(typeName) ?? others.getMessage(typeName);
  return Object.assign(createRegistry(), { getMessage });
}

export const typeNameOf = (typeUrl: string): string => typeUrl.slice(typeUrl.lastIndexOf("/") + 1);
