/** Which of a pod's connections its capture rules hand to its sidecar. */
import { parseCidr } from "../base/ip.ts";
import type { Origin } from "../model/origin.ts";
import { CAPTURE_DEFAULTS, type Workload, TEMPLATE_PATHS } from "../model/workload.ts";
import type { Socket } from "./connection.ts";
import { isInBlock } from "./matchers.ts";

type List = keyof typeof CAPTURE_DEFAULTS;

/** Why a connection goes round the sidecar. */
export interface Bypass {
  readonly origin?: Origin;
}

/** The agent's own ports. */
const UNCAPTURED = new Set([15_020, 15_021, 15_090]);

function lists({ injection }: Workload, list: List, { address, port }: Socket): boolean {
  const covers = (item: string) => {
    const block = parseCidr(item);
    return block
      ? isInBlock({ addressPrefix: block.address, prefixLen: block.prefixLength }, address)
      : item === `${port}`;
  };
  return (injection?.capture?.[list] ?? CAPTURE_DEFAULTS[list]).split(",").some((item) => item === "*" || covers(item));
}

function by({ origin }: Workload, list: List): Bypass {
  const annotation = `metadata.annotations["traffic.sidecar.istio.io/${list}"]`;
  return { origin: { ...origin, field: [...(TEMPLATE_PATHS.get(origin.kind) ?? []), annotation].join(".") } };
}

/** Exclusions count only where every port is included. */
export function inboundBypass(workload: Workload, destination: Socket): Bypass | undefined {
  const capture = workload.injection?.capture;
  if (UNCAPTURED.has(destination.port)) return {};
  if (!capture) return undefined;
  if (!lists(workload, "includeInboundPorts", destination)) return by(workload, "includeInboundPorts");
  const excluded = capture.includeInboundPorts === undefined && lists(workload, "excludeInboundPorts", destination);
  return excluded ? by(workload, "excludeInboundPorts") : undefined;
}

export function outboundBypass(workload: Workload, destination: Socket): Bypass | undefined {
  if (!workload.injection?.capture) return undefined;
  const has = (list: List) => lists(workload, list, destination);
  const exclusion = (["excludeOutboundPorts", "excludeOutboundIPRanges"] as const).find(has);
  if (exclusion) return by(workload, exclusion);
  return has("includeOutboundPorts") || has("includeOutboundIPRanges")
    ? undefined
    : by(workload, "includeOutboundIPRanges");
}
