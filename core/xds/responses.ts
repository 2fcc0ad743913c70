import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { digestOfDigests } from "../base/digest.ts";
import { DeltaDiscoveryResponseSchema, ResourceSchema } from "../gen/envoy/service/discovery/v3/discovery_pb.ts";
import type { Resource } from "../model/resource.ts";
import type { Aliased } from "../render/ztunnel/addresses-on-demand.ts";
import type { XdsProtocol, XdsResponse } from "./types.ts";

// The two kinds of response give their common fields the same numbers.
const { resources, typeUrl, nonce, removedResources } = DeltaDiscoveryResponseSchema.field;
const VERSION_INFO = 1;
const ANY = { typeUrl: 1, value: 2 };

const field = (writer: BinaryWriter, number: number) => writer.tag(number, WireType.LengthDelimited);

/** Opens a field whose content starts with `head`, and goes on for `rest` more bytes that the caller appends. */
const open = (writer: BinaryWriter, number: number, head: Uint8Array, rest: number) =>
  field(writer, number)
    .uint32(head.length + rest)
    .raw(head)
    .finish();

/** The bytes that go before a resource's own to make it one entry of a response. */
function envelope(protocol: XdsProtocol, url: string, { name, version, size, aliases = [] }: Aliased): Uint8Array {
  let head = field(field(new BinaryWriter(), ANY.typeUrl).string(url), ANY.value).uint32(size).finish();
  if (protocol === "delta") {
    const entry = new BinaryWriter();
    field(entry, ResourceSchema.field.name.number).string(name);
    field(entry, ResourceSchema.field.version.number).string(version);
    for (const alias of aliases) field(entry, ResourceSchema.field.aliases.number).string(alias);
    head = open(entry, ResourceSchema.field.resource.number, head, size);
  }
  return open(new BinaryWriter(), resources.number, head, size);
}

const envelopes = { delta: new WeakMap<Resource, Uint8Array>(), sotw: new WeakMap<Resource, Uint8Array>() };

export interface Update {
  readonly resources: readonly Resource[];
  readonly removed: readonly string[];
}

export const isEmpty = ({ resources, removed }: Update): boolean => resources.length + removed.length === 0;

/** More than the version, type, aliases and framing that go with a name. */
const ENTRY_BYTES = 256;

/** A delta update as responses of about `limit` bytes at most. Removals come last. */
export function inBatches(update: Update, limit: number): Update[] {
  const batches = [{ resources: [] as Resource[], removed: [] as string[] }];
  let used = 0;
  function batchFor(bytes: number) {
    if (used > 0 && used + bytes > limit) {
      batches.push({ resources: [], removed: [] });
      used = 0;
    }
    used += bytes;
    return batches.at(-1)!;
  }
  for (const it of update.resources) batchFor(it.size + it.name.length + ENTRY_BYTES).resources.push(it);
  for (const name of update.removed) batchFor(name.length + ENTRY_BYTES).removed.push(name);
  return batches;
}

/** Assembles a response without copying any resource. Only its first few bytes belong to one stream. */
export function writeResponse(protocol: XdsProtocol, url: string, nonceText: string, update: Update): XdsResponse {
  const writer = new BinaryWriter();
  if (protocol === "sotw") {
    field(writer, VERSION_INFO).string(digestOfDigests(update.resources.map((it) => it.version).toSorted()));
  }
  field(writer, typeUrl.number).string(url);
  field(writer, nonce.number).string(nonceText);
  for (const name of update.removed) field(writer, removedResources.number).string(name);
  const parts: Uint8Array[] = [writer.finish()];
  let size = parts[0]!.length;
  const known = envelopes[protocol];
  for (const resource of update.resources) {
    let head = known.get(resource);
    if (!head) known.set(resource, (head = envelope(protocol, url, resource)));
    parts.push(head);
    for (const part of resource.parts) parts.push(part);
    size += head.length + resource.size;
  }
  return { typeUrl: url, parts, size };
}
