/** What a WasmPlugin and a TrafficExtension have in common. */
import { getTextEncoding } from "@bufbuild/protobuf/wire";
import { digest } from "../../base/digest.ts";
import { compareText } from "../../base/order.ts";
import { compact, isRecord, nonEmpty } from "../../base/records.ts";
import { AGENT_VARIABLES, type TrafficExtension, type WasmModule } from "../../model/extension.ts";
import { integer, meaning, oneOf, parsed, portNumber, text, textThatIs, textUpTo } from "../schema/scalars.ts";
import { distinct, type Fields, fields, listOf, required, ruled, unsupported } from "../schema/structure.ts";
import { jsonObject } from "../telemetry/formats.ts";

const LOWEST_PRIORITY = -(2 ** 31);

const match = fields({
  mode: meaning({ UNDEFINED: undefined, CLIENT_AND_SERVER: undefined, CLIENT: "client", SERVER: "server" }),
  ports: ruled(
    listOf(fields({ number: required(portNumber) })),
    distinct(({ number }) => number, "number"),
  ),
});

/** The two kinds differ in their name for no phase. */
export const placementFields = (unspecified: string) => ({
  phase: meaning({ [unspecified]: "last", AUTHN: "authn", AUTHZ: "authz", STATS: "stats" }),
  priority: integer(LOWEST_PRIORITY, 2 ** 31 - 1),
  match: listOf(match),
});

export const toPlacement = ({
  phase = "last",
  priority = LOWEST_PRIORITY,
  match: matches = [],
}: Fields<ReturnType<typeof placementFields>>): Pick<TrafficExtension, "phase" | "priority" | "matches"> => ({
  phase,
  priority,
  matches: matches.map(({ mode, ports = [] }) => compact({ side: mode, ports: ports.map(({ number }) => number) })),
});

const AUTHORITY = /^(?:[^/@]*@)?(?:[-\w.~]+|\[[\da-f:.]+\])(?::\d*)?(?:[/?#]|$)/i;

/** With no scheme, it names an OCI image. */
const moduleUrl = parsed("a file://, http://, https:// or oci:// URL, or an image's name", (url) => {
  const [, written, rest = ""] = /^(?:([a-z][-+.a-z\d]*):\/\/)?(.*)$/is.exec(url)!;
  const scheme = written?.toLowerCase() ?? "oci";
  if (scheme === "file") return /^\P{Cc}+$/u.test(rest) ? { file: rest } : undefined;
  const wellFormed = AUTHORITY.test(rest) && !/[^!-~]|%(?![\da-f]{2})/i.test(rest);
  const tagged = written === undefined && /^[-\w.]+:[-\w.]+$/.test(rest);
  return ["oci", "http", "https"].includes(scheme) && (wellFormed || tagged)
    ? { url: `${scheme}://${rest}` }
    : undefined;
});

const nameUpTo = (max: number) =>
  textThatIs(`a name of 1 to ${max} characters`, (name) => name !== "" && name.length <= max);

const variable = ruled(
  fields({ name: required(nameUpTo(256)), valueFrom: oneOf("INLINE", "HOST"), value: textUpTo(2048) }),
  ({ name, valueFrom, value }, refuse) => {
    if (valueFrom === "HOST" && value !== undefined) refuse("cannot be set when valueFrom is HOST", "value");
    if (Object.values<string>(AGENT_VARIABLES).includes(name)) refuse("is reserved for pilot-agent", "name");
  },
);

export const wasmFields = {
  url: required(moduleUrl),
  sha256: textThatIs("64 lower-case hexadecimal digits", (sum) => /^(?:[a-f\d]{64})?$/.test(sum)),
  imagePullPolicy: meaning({ UNSPECIFIED_POLICY: undefined, IfNotPresent: "IfNotPresent", Always: "Always" }),
  imagePullSecret: nameUpTo(253),
  verificationKey: unsupported(text, { effect: "the module's signature is not checked" }),
  pluginConfig: jsonObject,
  pluginName: nameUpTo(256),
  failStrategy: meaning({ FAIL_CLOSE: "close", FAIL_OPEN: "open", FAIL_RELOAD: "reload" }),
  vmConfig: fields({
    env: ruled(
      listOf(variable, { max: 256 }),
      distinct(({ name }) => name, "name"),
    ),
  }),
  type: meaning({ UNSPECIFIED_PLUGIN_TYPE: "http", HTTP: "http", NETWORK: "network" }),
};

/** An API server gives keys in order and a file need not. */
const sortedJson = (value: unknown): string =>
  JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).toSorted(([a], [b]) => compareText(a, b))) : item,
  );

export function toWasm(spec: Fields<typeof wasmFields>): Pick<TrafficExtension, "layer" | "code"> {
  const variables = spec.vmConfig?.env ?? [];
  const inline = variables.filter(({ valueFrom }) => valueFrom !== "HOST");
  const code = compact<WasmModule>({
    type: "wasm",
    source: spec.url.file === undefined ? { url: spec.url.url, sha256: spec.sha256 ?? "" } : { file: spec.url.file },
    pullPolicy: spec.imagePullPolicy,
    // As in istiod, any namespace that it names gives way to the extension's own.
    pullSecret: spec.imagePullSecret?.split("/").at(-1),
    version: digest(getTextEncoding().encodeUtf8(sortedJson(spec))),
    rootId: spec.pluginName ?? "",
    configuration: nonEmpty(spec.pluginConfig) && sortedJson(spec.pluginConfig),
    onFailure: spec.failStrategy ?? "close",
    environment: Object.fromEntries(inline.map(({ name, value = "" }) => [name, value])),
    hostEnvironment: variables.filter(({ valueFrom }) => valueFrom === "HOST").map(({ name }) => name),
  });
  return { layer: spec.type ?? "http", code };
}
