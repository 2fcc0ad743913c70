/** What Namespaces and Nodes say of how a proxy may run. */
import type { Labels } from "../../base/labels.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import type { ProxyIds } from "../../model/injection.ts";

export const USER_RANGE = "openshift.io/sa.scc.uid-range";
export const GROUP_RANGES = "openshift.io/sa.scc.supplemental-groups";

/** A range is `START/SIZE` or `START-END`. Of several, the first counts. */
function lastOf(ranges = ""): number | undefined {
  const [, start, mark, other] = /^(\d{1,10})([/-])(\d{1,10})(?:,|$)/.exec(ranges) ?? [];
  return mark === "/" ? Number(start) + Number(other) - 1 : mark ? Number(other) : undefined;
}

export const proxyIdsIn = (annotations: Labels = {}): Partial<ProxyIds> | undefined =>
  nonEmpty(
    compact({
      user: lastOf(annotations[USER_RANGE]),
      group: lastOf(annotations[GROUP_RANGES] ?? annotations[USER_RANGE]),
    }),
  );

/** Native sidecars are stable from Kubernetes 1.33. */
export const runsNativeSidecars = (kubeletVersion = ""): boolean =>
  Number(/^v?1\.(\d+)/.exec(kubeletVersion)?.[1]) >= 33;
