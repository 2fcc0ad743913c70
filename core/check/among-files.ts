/** A server's findings take what is not listed to be missing. Among files, proxies and Namespaces often are elsewhere. */
import { nonEmpty } from "../base/records.ts";
import type { EnvoyFilter } from "../model/envoy-filter.ts";
import { type Finding, refKey } from "../model/origin.ts";
import { meshConfigSource } from "../resolve/mesh.ts";
import { namespaceOf } from "../resolve/topology.ts";
import { isDeployedApart, isGateway, provesUnmatched } from "./selectors.ts";
import { doubted, hasGatewayIn, once, provedIf, reachOf, selected, type Survey } from "./survey.ts";

const holdsGateway = once((survey, reach: string) => selected(survey, reach, {}).some((it) => isGateway(survey, it)));

function unmatchedPatch(survey: Survey, found: Finding, { origin, selector, patches }: EnvoyFilter): Finding[] {
  // A target that does not exist has a finding of its own.
  if (!selector) return found.origin.field === "spec.targetRefs" ? [] : [found];
  const reach = reachOf(survey, origin.namespace);
  const patch = patches.find((it) => it.origin.field === found.origin.field);
  if (patch) return patch.context === "gateway" && !nonEmpty(selector) && !holdsGateway(survey, reach) ? [] : [found];
  if (nonEmpty(selector) ? isDeployedApart(survey, origin.namespace, selector) : hasGatewayIn(survey, reach)) return [];
  return [provedIf(provesUnmatched(survey, reach, selector), found)];
}

export function amongFiles(survey: Survey, found: Finding): Finding[] {
  const { mesh } = survey;
  const { code, origin, message } = found;
  if (!mesh.settings.offline) return [found];
  if (code === "unmatched-patch") return unmatchedPatch(survey, found, mesh.envoyFilters.get(refKey(origin))!);
  if (code === "provider") return [provedIf(meshConfigSource(mesh) !== undefined, found)];
  // A label of the Namespace is the usual way to use a waypoint.
  const isUnbound = code === "unserved-target" && message.endsWith("is not bound to a waypoint");
  return [isUnbound && !namespaceOf(mesh, origin) ? doubted(found) : found];
}
