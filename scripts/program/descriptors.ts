/** Generated code holds each descriptor encoded. Decoding them takes as long as a small mesh, so the build does it. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { protoCamelCase } from "@bufbuild/protobuf/reflect";
import { type DescriptorProto, FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Plugin } from "esbuild";

/** The generator leaves out each JSON name that is the default. */
function addJsonNames({ field, nestedType }: DescriptorProto): void {
  for (const each of field) each.jsonName ||= protoCamelCase(each.name);
  nestedType.forEach(addJsonNames);
}

/** Undefined unless the file is proto3: other syntaxes have defaults and features that JSON would not carry. */
export function decodeFile(base64: string): string | undefined {
  const file = fromBinary(FileDescriptorProtoSchema, Buffer.from(base64, "base64"));
  if (file.syntax !== "proto3") return undefined;
  file.messageType.forEach(addJsonNames);
  return JSON.stringify(file, (key, value: unknown) =>
    key === "$typeName" && value !== file.$typeName ? undefined : value,
  );
}

const RUNTIME = JSON.stringify(join(import.meta.dirname, "decoded-file.ts"));

export const decodeDescriptors: Plugin = {
  name: "descriptors",
  setup(build) {
    build.onLoad({ filter: /_pb\.[jt]s$/ }, async ({ path }) => {
      const text = await readFile(path, "utf8");
      const [call, base64] = /\bfileDesc\("([^"]+)"/.exec(text) ?? [];
      const json = base64 && decodeFile(base64);
      if (!call || !json) return undefined;
      const decoded = text.replace(call, () => `decodedFile(${JSON.stringify(json)}`);
      return { contents: `import { decodedFile } from ${RUNTIME};\n${decoded}`, loader: "ts" };
    });
  },
};
