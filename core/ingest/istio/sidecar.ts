import { canonicalIp } from "../../base/ip.ts";
import { isRecord, nonEmpty } from "../../base/records.ts";
import type {
  EgressListener,
  HostImport,
  IngressListener,
  LocalEndpoint,
  Sidecar,
  UnknownTraffic,
} from "../../model/sidecar.ts";
import { variantOf } from "../conventions.ts";
import { type Context, istioResource, reader } from "../resource.ts";
import { dnsLabel, isDnsLabel, isHostPattern, isIp } from "../schema/names.ts";
import {
  anything,
  integer,
  meaning,
  numberThatIs,
  oneOf,
  orUnset,
  parsed,
  portNumber,
  textThatIs,
} from "../schema/scalars.ts";
import {
  atLeastOne,
  distinct,
  fields,
  listOf,
  type Output,
  required,
  type Rule,
  ruled,
  type Schema,
  unsupported,
} from "../schema/structure.ts";
import { connectionPool, toConnectionPool } from "./connection-pool.ts";
import {
  destination,
  isSocketPath,
  isUnixAddress,
  protocolName,
  toBackend,
  toProtocol,
  workloadSelector,
} from "./references.ts";
import { serverTls } from "./server-tls.ts";

const captureMode = oneOf("DEFAULT", "IPTABLES", "NONE");

const portDetails = {
  name: orUnset(dnsLabel),
  protocol: protocolName,
  targetPort: numberThatIs("left out, since a Sidecar has no use for it", (port) => port === 0),
};

function toLocalEndpoint(text: string): LocalEndpoint | undefined {
  if (isSocketPath(text)) return { path: text.slice("unix://".length) };
  const [, ipv4, ipv6, digits] = /^(?:(127\.0\.0\.1|0\.0\.0\.0)|\[(::1?)\])?:(\d+)$/.exec(text) ?? [];
  const port = Number(digits);
  return port >= 1 && port <= 65_535 ? { address: ipv4 ?? ipv6 ?? "127.0.0.1", port } : undefined;
}

const localEndpoint = parsed(
  'a port on a loopback or wildcard address, such as "127.0.0.1:8080", or a "unix://" path',
  toLocalEndpoint,
);

const protocolOf = (listener: unknown): string =>
  isRecord(listener) && isRecord(listener.port) && typeof listener.port.protocol === "string"
    ? listener.port.protocol.toLowerCase()
    : "";

const withoutUdp = <T>(listener: Schema<T>) =>
  unsupported(listener, { when: (it) => protocolOf(it) === "udp", effect: "a UDP listener is left out" });

const ingressShape = fields({
  port: required(fields({ ...portDetails, number: required(portNumber) })),
  bind: orUnset(textThatIs("an IP address", isIp)),
  captureMode,
  defaultEndpoint: orUnset(localEndpoint),
  tls: unsupported(serverTls, { effect: "it has no effect, as in istiod by default" }),
  connectionPool,
});

const ingressListener = ruled(ingressShape, ({ port, tls }, refuse) => {
  if (!tls) return;
  if (toProtocol(port.protocol) !== "tls") refuse("needs a port whose protocol is HTTPS or TLS", "tls");
  if (tls.mode === "ISTIO_MUTUAL" || tls.mode === "AUTO_PASSTHROUGH")
    refuse(`cannot be ${tls.mode} here`, "tls", "mode");
  const forGateways = { ...tls, subjectAltNames: nonEmpty(tls.subjectAltNames) };
  for (const field of [
    "subjectAltNames",
    "httpsRedirect",
    "credentialName",
    "credentialNames",
    "tlsCertificates",
  ] as const) {
    if (forGateways[field]) refuse("can be set only on a Gateway", "tls", field);
  }
});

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

function toIngress(listener: Output<typeof ingressListener>): IngressListener[] {
  const { port, bind, captureMode = "DEFAULT", defaultEndpoint, connectionPool } = listener;
  const protocol = toProtocol(port.protocol);
  if (protocol === "udp") return [];
  return [
    {
      port: port.number,
      portName: port.name ?? "",
      protocol,
      ...variantOf(protocolOf(listener)),
      bind: bind && canonicalIp(bind),
      captured: captureMode === "DEFAULT" ? undefined : captureMode === "IPTABLES",
      endpoint: defaultEndpoint,
      connectionPool: connectionPool && toConnectionPool(connectionPool),
    },
  ];
}

function toUnknownTraffic(
  { mode, egressProxy }: Output<typeof outboundTrafficPolicy>,
  context: Context,
): UnknownTraffic {
  return egressProxy?.port ? { ...toBackend(egressProxy, context), port: egressProxy.port.number } : (mode ?? "block");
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
