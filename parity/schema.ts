/** istiod's own protobuf schema, fetched by gRPC reflection as types are met, and kept for replays. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { create, createFileRegistry, fromBinary, type JsonObject, type Registry, toBinary } from "@bufbuild/protobuf";
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { type Any, FileDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { CACHE, save } from "./cache.ts";
import { Decoder } from "./decode.ts";

const FILE = join(CACHE, "schema.binpb");
const FILE_CONTAINING_SYMBOL = 4;
const FILE_DESCRIPTOR_RESPONSE = 4;

/** The values of one length-delimited field of a message. */
function fieldOf(message: Uint8Array, field: number): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [number, wireType] = reader.tag();
    if (number === field) found.push(reader.bytes());
    else reader.skip(wireType);
  }
  return found;
}

export class Schema {
  readonly #files = new Map(
    fromBinary(FileDescriptorSetSchema, existsSync(FILE) ? readFileSync(FILE) : new Uint8Array()).file.map((file) => [
      file.name,
      file,
    ]),
  );
  registry: Registry = this.#link();

  async decode(
    resources: readonly Any[],
    reflect: (request: Uint8Array) => Promise<Uint8Array[]>,
  ): Promise<JsonObject[]> {
    const decoder = new Decoder(this.registry);
    const decoded = resources.map((resource) => decoder.decode(resource));
    const before = this.#files.size;
    for (const name of decoder.missing) {
      const request = new BinaryWriter().tag(FILE_CONTAINING_SYMBOL, WireType.LengthDelimited).string(name).finish();
      const answers = (await reflect(request)).flatMap((response) => fieldOf(response, FILE_DESCRIPTOR_RESPONSE));
      for (const bytes of answers.flatMap((answer) => fieldOf(answer, 1))) {
        const file = fromBinary(FileDescriptorProtoSchema, bytes);
        this.#files.set(file.name, file);
      }
    }
    if (this.#files.size === before) return decoded;
    this.registry = this.#link();
    save(FILE, toBinary(FileDescriptorSetSchema, create(FileDescriptorSetSchema, { file: [...this.#files.values()] })));
    return this.decode(resources, reflect);
  }

  /** Imports come first. One that istiod does not serve holds only options, and is dropped. */
  #link(): Registry {
    const ordered = new Set<string>();
    const visit = (name: string) => {
      const file = this.#files.get(name)!;
      if (ordered.has(name)) return;
      file.dependency = file.dependency.filter((other) => this.#files.has(other));
      file.dependency.forEach(visit);
      ordered.add(name);
    };
    [...this.#files.keys()].forEach(visit);
    return createFileRegistry(
      create(FileDescriptorSetSchema, { file: Array.from(ordered, (it) => this.#files.get(it)!) }),
    );
  }
}
