import { dump } from "js-yaml";

/** One document, laid out as kubectl and Helm write it. */
export const writeYaml = (value: unknown, { sortKeys = false } = {}): string =>
  dump(value, { sortKeys, noRefs: true, seqNoIndent: true, lineWidth: -1, quoteStyle: "double" });
