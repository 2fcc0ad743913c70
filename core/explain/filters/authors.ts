/** Which resource put a filter in a chain, where Luff did not. */
import { getTextEncoding } from "@bufbuild/protobuf/wire";
import type { EnvoyFilter, Patch } from "../../model/envoy-filter.ts";
import type { TrafficExtension } from "../../model/extension.ts";
import type { Origin, Source } from "../../model/origin.ts";
import { extensionName } from "../../render/envoy/extensions/filters.ts";
import { fieldsOf } from "../../render/envoy/patches/wire.ts";
import { attached } from "../../resolve/attachment.ts";
import type { Note, Surroundings } from "../connection.ts";
import { policyText } from "../rules/nearest.ts";

/** A filter's name is its first field. */
function nameIn(value: Uint8Array): string | undefined {
  const name = fieldsOf(value).find(({ number }) => number === 1);
  return name && getTextEncoding().decodeUtf8(name.value);
}

const writes = (name: string) => (patch: Patch) =>
  (patch.subject === "http-filter" || patch.subject === "network-filter") &&
  patch.operation !== "remove" &&
  (nameIn(patch.value) ?? patch.match.httpFilter ?? patch.match.networkFilter) === name;

const byFilterName = ({ origin }: TrafficExtension) => [extensionName(origin)];

export function authorOf({ mesh, subject }: Surroundings, name: string): Origin | undefined {
  const [plugin] = mesh.trafficExtensions.by(byFilterName).get(name);
  if (plugin) return plugin.origin;
  const patches = attached<EnvoyFilter>(mesh, mesh.envoyFilters, subject).flatMap((filter) => filter.patches);
  return patches.find(writes(name))?.origin;
}

/** A filter's name, with the resource that it comes from. */
export function describeFilter(around: Surroundings, name: string): { what: string; source?: Source } {
  const origin = authorOf(around, name);
  if (!origin) return { what: `filter ${name}` };
  const what = origin.kind === "EnvoyFilter" ? `filter ${name} of ${policyText(origin)}` : policyText(origin);
  return { what, source: around.locate(origin) };
}

export function undecided(around: Surroundings, name: string, why: string): Note {
  const { what, ...where } = describeFilter(around, name);
  return { stage: "filter", decision: `${what} may decide: ${why}`, ...where };
}
