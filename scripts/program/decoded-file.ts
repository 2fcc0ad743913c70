import { createFileRegistry, type DescFile } from "@bufbuild/protobuf";
import type { FileDescriptorProto } from "@bufbuild/protobuf/wkt";

/** In the program, this stands for protobuf's `fileDesc`. `json` is from `decodeFile`. */
export function decodedFile(json: string, imports: readonly DescFile[] = []): DescFile {
  const proto = JSON.parse(json) as FileDescriptorProto;
  proto.dependency = imports.map((file) => file.proto.name);
  const registry = createFileRegistry(proto, (name) => imports.find((file) => file.proto.name === name));
  return registry.getFile(proto.name)!;
}
