/** Scalars as kubectl reads them: 1.1 booleans and octals, no dates or base-60 numbers, unknown tags ignored. */
import { base64Decode, getTextEncoding } from "@bufbuild/protobuf/wire";

const INTEGER = /^[-+]?(?:0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

function numberOf(written: string): number | undefined {
  const text = written.includes("_") ? written.replaceAll("_", "") : written;
  if (INTEGER.test(text)) {
    const magnitude = Number(text.replace(/^[-+]/, "").replace(/^0(?=\d)/, "0o"));
    return text.startsWith("-") ? -magnitude : magnitude;
  }
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

const spellings = <T>(value: T, ...words: string[]) =>
  words
    .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
    .map((word) => [word, value] as const);

const BOOLEANS = new Map([
  ...spellings(true, "true", "yes", "y", "on"),
  ...spellings(false, "false", "no", "n", "off"),
]);
const NULLS = new Map(spellings(null, "null", "~", ""));
const WORDS = new Map<string, unknown>([...BOOLEANS, ...NULLS]);
const LONGEST_WORD = "false".length;

const [PLUS, NINE] = [0x2b, 0x39];

/** Of a scalar with no quotes and no tag. */
export function plainValue(text: string): unknown {
  const first = text.charCodeAt(0);
  if (first >= PLUS && first <= NINE) return numberOf(text) ?? text;
  const word = text.length <= LONGEST_WORD ? WORDS.get(text) : undefined;
  return word === undefined ? text : word;
}

/** Undefined if the text is not of the tag's type. */
export function taggedValue(tag: string, text: string): unknown {
  switch (tag.replace(/^!<tag:yaml\.org,2002:(.*)>$/, "!!$1")) {
    case "!!int":
    case "!!float":
      return numberOf(text);
    case "!!bool":
      return BOOLEANS.get(text);
    case "!!null":
      return NULLS.get(text);
    case "!!binary":
      return getTextEncoding().decodeUtf8(base64Decode(text));
    default:
      return text;
  }
}
