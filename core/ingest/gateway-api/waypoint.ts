/** What a Gateway, or its class, says of itself as a waypoint. */
import { isRecord } from "../../base/records.ts";
import type { Address, InboundBinding, WaypointSettings } from "../../model/gateway-api.ts";
import { advice, type Problem, quote } from "../problem.ts";
import type { Metadata } from "../resource.ts";

const WAYPOINT_FOR = "istio.io/waypoint-for";
const TRAFFIC = ["service", "workload", "all", "none"];
const INBOUND_BINDING = "ambient.istio.io/waypoint-inbound-binding";

function toInbound(text: string): InboundBinding | null {
  const [, protocol, port = 0] = /^(NONE|PROXY)(?:\/(\d{1,5}))?$/.exec(text) ?? [];
  return protocol === "NONE" || protocol === "PROXY" ? { protocol, port: Number(port) } : null;
}

export function toWaypointSettings({ labels = {}, annotations = {} }: Metadata, problems: Problem[]): WaypointSettings {
  const warn = (message: string, ...path: string[]) =>
    problems.push({ severity: "warning", code: "invalid", message, path: ["metadata", ...path] });
  const takes = labels[WAYPOINT_FOR];
  if (takes !== undefined && !TRAFFIC.includes(takes)) {
    warn(`${quote(takes)} lets nothing use the waypoint; ${advice(takes, TRAFFIC)}`, "labels", WAYPOINT_FOR);
  }
  const binding = annotations[INBOUND_BINDING];
  const inbound = binding === undefined ? undefined : toInbound(binding);
  if (inbound === null) {
    warn("is not NONE or PROXY with an optional /port, so it has no effect", "annotations", INBOUND_BINDING);
  }
  return { takes, inbound };
}

/** A status is another writer's too, so what is malformed in it is passed over. */
export function writtenAddresses(status: unknown): Required<Address>[] {
  const addresses: unknown[] = isRecord(status) && Array.isArray(status.addresses) ? status.addresses : [];
  return addresses.filter(isRecord).flatMap(({ type = "IPAddress", value }) => {
    return typeof type === "string" && typeof value === "string" && value ? { type, value } : [];
  });
}
