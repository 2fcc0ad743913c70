import { type Labels, matches, selectorText } from "../base/labels.ts";
import { sortedSet } from "../base/order.ts";
import type { DestinationRule } from "../model/traffic-policy.ts";
import type { Scope } from "./caller.ts";
import { maySelect, selectorKey } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { sourceSelectorsFor } from "./source-selectors.ts";
import { narrowsEgress, sidecarFor } from "./sidecars.ts";

const byCallers = ({ callers, origin }: DestinationRule) => (callers ? [selectorKey(origin.namespace, callers)] : []);

/** Labels matter to egress only through the selectors that they match, so those stand for them in the scope. */
function matchedSelectors(mesh: Mesh, { namespace, labels, proxy }: Placed): string[] {
  const selectors: Labels[] = [
    // A waypoint's labels are not its callers'.
    ...(proxy.role === "waypoint" ? [] : sourceSelectorsFor(mesh, labels)),
    ...maySelect(mesh.destinationRules, byCallers, namespace, labels).map((rule) => rule.callers!),
  ];
  return sortedSet(selectors.filter((selector) => matches(selector, labels)).map(selectorText));
}

export function scopeOf(mesh: Mesh, placed: Placed): Scope {
  const sidecar = sidecarFor(mesh, placed);
  return {
    namespace: placed.namespace,
    selectors: matchedSelectors(mesh, placed),
    sidecar: sidecar && narrowsEgress(sidecar) ? sidecar.id : undefined,
    capturesDns: placed.proxy.role === "waypoint" || placed.proxy.capturesDns,
    cluster: placed.cluster,
  };
}
