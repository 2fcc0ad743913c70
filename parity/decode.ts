import {
  type DescField,
  type DescMessage,
  fromBinary,
  type JsonObject,
  type JsonValue,
  type Registry,
  toJson,
} from "@bufbuild/protobuf";
import { reflect, type ReflectMessage } from "@bufbuild/protobuf/reflect";
import { type Any, AnySchema } from "@bufbuild/protobuf/wkt";
import ipaddr from "ipaddr.js";

const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");

/** In the workload API, all bytes are an IP address. */
function bytesText({ parent }: DescField, bytes: Uint8Array): string {
  const isAddress = /^istio\.(workload|security)\./.test(parent.typeName) && [4, 16].includes(bytes.length);
  return isAddress ? ipaddr.fromByteArray([...bytes]).toString() : Buffer.from(bytes).toString("base64");
}

/** Protobuf's JSON, except that a field or a type that the schema lacks is shown as its bytes, so nothing hides. */
export class Decoder {
  /** The types that have been met and that the schema lacks. */
  readonly missing = new Set<string>();
  readonly #registry: Registry;

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  decode({ typeUrl, value }: Any): JsonObject {
    const name = typeUrl.slice(typeUrl.lastIndexOf("/") + 1);
    const schema = this.#registry.getMessage(name);
    if (!schema) this.missing.add(name);
    const body = schema ? this.#message(reflect(schema, fromBinary(schema, value))) : hex(value);
    return { "@type": typeUrl, ...(schema && !isWellKnown(schema) ? (body as JsonObject) : { value: body }) };
  }

  #message(message: ReflectMessage): JsonValue {
    const { desc } = message;
    if (desc.typeName === AnySchema.typeName) return this.decode(message.message as Any);
    if (isWellKnown(desc)) return toJson(desc, message.message);
    const json: JsonObject = {};
    for (const field of message.sortedFields)
      if (message.isSet(field)) json[field.jsonName] = this.#field(message, field);
    for (const { no, data } of message.getUnknown() ?? []) json[`#${no}`] = hex(data);
    return json;
  }

  #field(message: ReflectMessage, field: DescField): JsonValue {
    const item = (value: unknown): JsonValue => {
      if (field.message) return this.#message(value as ReflectMessage);
      if (field.enum) return field.enum.value[value as number]?.name ?? (value as number);
      if (value instanceof Uint8Array) return bytesText(field, value);
      return typeof value === "bigint" ? `${value}` : (value as JsonValue);
    };
    if (field.fieldKind === "list") return Array.from(message.get(field), item);
    if (field.fieldKind !== "map") return item(message.get(field));
    return Object.fromEntries(Array.from(message.get(field), ([key, value]) => [key, item(value)]));
  }
}

const isWellKnown = ({ typeName }: DescMessage) => typeName.startsWith("google.protobuf.");
