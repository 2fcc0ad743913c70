import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from "js-yaml";

/** kubectl drops underscores and reads numbers as Go does, which takes more for one than YAML does. */
const GO_NUMBER = /^[-+]?(?:0x[\da-f]+|0o[0-7]+|0b[-+]?[01]+|(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?)$/i;

const schema = DUMP_SCHEMA.withTags(
  defineScalarTag("!go-number", {
    implicit: true,
    resolve: (text) => (GO_NUMBER.test(text.replaceAll("_", "")) ? text : NOT_RESOLVED),
    identify: () => false,
  }),
);

/** One document, laid out as kubectl and Helm write it. */
export const writeYaml = (value: unknown, { sortKeys = false } = {}): string =>
  dump(value, { schema, sortKeys, noRefs: true, seqNoIndent: true, lineWidth: -1, quoteStyle: "double" });
