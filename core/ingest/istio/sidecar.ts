import { canonicalIp } from "../../base/ip.ts";
import { nonEmpty } from "../../base/records.ts";
import type { EgressListener, HostImport, Sidecar, UnknownTraffic } from "../../model/sidecar.ts";
import { variantOf } from "../conventions.ts";
import { errorAt } from "../problem.ts";
import { type Context, istioResource, reader } from "../resource.ts";
import { isDnsLabel, isHostPattern, isIp } from "../schema/names.ts";
import { anything, integer, meaning, orUnset, textThatIs } from "../schema/scalars.ts";
import { atLeastOne, distinct, fields, listOf, type Output, required, type Rule, ruled } from "../schema/structure.ts";
import { connectionPool, toConnectionPool } from "./connection-pool.ts";
import { destination, isSocketPath, isUnixAddress, toBackend, toProtocol, workloadSelector } from "./references.ts";
import { captureMode, ingressListener, portDetails, protocolOf, toIngress, withoutUdp } from "./sidecar-ports.ts";

/** `~/host` excludes the host of every namespace. */
function toImport(entry: string): HostImport {
  const [, tilde, namespace, host = ""] = /^(~?)([^/]*)\/(.*)$/.exec(entry) ?? [];
  return { namespace: namespace || (tilde ? "*" : ""), host: host.toLowerCase(), exclude: tilde === "~" };
}

const hostImport = textThatIs(
  '"namespace/host" with a full or wildcard host, such as "./*" or "*/*.example.com"',
  (entry) => {
    const { namespace, host } = toImport(entry);
    const whole = host === "*" || (host.includes(".") && !/^\*[^.]/.test(host));
    return (namespace === "*" || namespace === "." || isDnsLabel(namespace)) && whole && isHostPattern(host);
  },
);

const egressListener = ruled(
  fields({
    port: fields({ ...portDetails, number: integer(0, 65_535) }),
    bind: orUnset(textThatIs('an IP address or a "unix://" path', (value) => isIp(value) || isSocketPath(value))),
    captureMode,
    hosts: required(listOf(hostImport, { min: 1 })),
  }),
  ({ port, bind, captureMode }, refuse) => {
    // istiod would put every port's listener on the one socket, which Envoy refuses.
    if (!port) return isUnixAddress(bind) ? refuse("is required for a Unix socket, with number 0", "port") : undefined;
    if (isUnixAddress(bind) === Boolean(port.number)) {
      refuse("must be 0 for a Unix socket, and from 1 to 65535 otherwise", "port", "number");
    }
    if (isUnixAddress(bind) && captureMode === "IPTABLES")
      refuse("cannot be IPTABLES for a Unix socket", "captureMode");
  },
);

type Egress = Output<typeof egressListener>;

const catchAllLast: Rule<Egress[]> = (listeners, refuse) => {
  const index = listeners.slice(0, -1).findIndex(({ port }) => !port);
  if (index >= 0) refuse("a listener with no port must be the last, and the only such", index);
};

/** The mode defaults to REGISTRY_ONLY once the policy is present at all. */
const outboundTrafficPolicy = ruled(
  fields({ mode: meaning({ REGISTRY_ONLY: "block", ALLOW_ANY: "allow" }), egressProxy: destination }),
  ({ mode, egressProxy }, refuse) => {
    if (egressProxy && mode !== "allow") refuse("needs mode ALLOW_ANY", "egressProxy");
    if (egressProxy && !egressProxy.port) refuse("is required", "egressProxy", "port");
  },
);

const sidecar = ruled(
  fields({
    workloadSelector,
    ingress: ruled(
      listOf(withoutUdp(ingressListener)),
      distinct(({ port }) => port.number, "port", "number"),
    ),
    egress: ruled(
      listOf(withoutUdp(egressListener)),
      distinct(({ port, bind }) => port && (port.number || bind), "port", "number"),
      catchAllLast,
    ),
    outboundTrafficPolicy,
    inboundConnectionPool: connectionPool,
  }),
  atLeastOne("egress", "ingress", "outboundTrafficPolicy", "inboundConnectionPool"),
);

function toListener(listener: Egress): EgressListener[] {
  const { port, bind, captureMode, hosts } = listener;
  const proxies = protocolOf(listener) === "http_proxy";
  const protocol = proxies ? "http" : toProtocol(port?.protocol);
  if (protocol === "udp") return [];
  const socket = isUnixAddress(bind);
  return [
    {
      port: port && { number: port.number ?? 0, protocol, ...variantOf(protocolOf(listener)) },
      bind: bind && (canonicalIp(bind) ?? bind),
      anyPort: proxies || socket || undefined,
      captured: captureMode !== "NONE" && !socket,
      hosts: hosts.map(toImport),
    },
  ];
}

function toUnknownTraffic(
  { mode, egressProxy }: Output<typeof outboundTrafficPolicy>,
  context: Context,
): UnknownTraffic {
  if (!egressProxy?.port) return mode ?? "block";
  const backend = { ...toBackend(egressProxy, context), port: egressProxy.port.number };
  const written = egressProxy.host.toLowerCase();
  if (written.includes(".")) return backend;
  const message = `is taken as it is written, as in istiod: a Service would be ${backend.host}`;
  const place = ["spec", "outboundTrafficPolicy", "egressProxy", "host"];
  context.problems.push({ ...errorAt(place, message, "no-effect"), severity: "warning" });
  return { ...backend, host: written };
}

/** No listeners would mean every host, so leaving all of them out must not come to that. */
function toEgress(listeners: readonly Egress[] = []): EgressListener[] {
  const kept = listeners.flatMap(toListener);
  return kept.length === 0 && listeners.length > 0 ? [{ captured: true, hosts: [] }] : kept;
}

export const readSidecar = reader(istioResource(sidecar, anything), ({ spec }, context) => {
  const record: Sidecar = {
    ...context.entity,
    selector: nonEmpty(spec.workloadSelector?.labels),
    egress: toEgress(spec.egress),
    ingress: (spec.ingress ?? []).flatMap(toIngress),
    unknownTraffic: spec.outboundTrafficPolicy && toUnknownTraffic(spec.outboundTrafficPolicy, context),
    inboundConnectionPool: spec.inboundConnectionPool && toConnectionPool(spec.inboundConnectionPool),
  };
  return { sidecars: [record] };
});
