import type { JsonValue } from "@bufbuild/protobuf";

const REDACTED = "[redacted]";

const CREDENTIAL_HEADER = /authorization|cookie|token|secret|passw|credential|api-?key/i;

const PULL_SECRET = "ISTIO_META_WASM_IMAGE_PULL_SECRET";

/** Fields under which an EnvoyFilter can put a key inline, and what stands for each form of one. */
const SECRET_FIELD = /^(?:privateKey|pkcs12|password|keys|\w*Password|\w*[sS]ecret)$/;
const INLINE = new Map([
  ["inlineString", REDACTED],
  ["inlineBytes", "W3JlZGFjdGVkXQ=="],
]);

/** Fields of Envoy's messages that hold a header's value, or the text to compare it with. */
const VALUES = new Set(["value", "exact", "prefix", "suffix", "contains", "regex", "exactMatch"]);

/**
 * Hides the credentials that resources can put in a proxy's configuration: the headers sent to an
 * external authorizer, a plugin's pull secret, and any header or query parameter that is named like one. The result fits the same schema.
 */
export function redact(json: JsonValue, hiding = false): JsonValue {
  if (Array.isArray(json)) return json.map((item) => redact(item, hiding));
  if (json === null || typeof json !== "object") return json;
  const name = json["key"] ?? json["name"];
  const isPair = ["value", "stringMatch", "exactMatch"].some((field) => field in json);
  const hides = hiding || (isPair && typeof name === "string" && CREDENTIAL_HEADER.test(name));
  const shown = (field: string, value: JsonValue): JsonValue => {
    if (typeof value !== "string") return redact(value, hides || field === "headersToAdd" || SECRET_FIELD.test(field));
    if (hides && INLINE.has(field)) return INLINE.get(field)!;
    return field === PULL_SECRET || (hides && VALUES.has(field)) ? REDACTED : value;
  };
  return Object.fromEntries(Object.entries(json).map(([field, value]) => [field, shown(field, value)]));
}
