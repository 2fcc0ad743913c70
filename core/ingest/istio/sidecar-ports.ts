/** A Sidecar's ingress listeners, and what its egress listeners have in common with them. */
import { canonicalIp } from "../../base/ip.ts";
import { isRecord, nonEmpty } from "../../base/records.ts";
import type { IngressListener, LocalEndpoint } from "../../model/sidecar.ts";
import { variantOf } from "../conventions.ts";
import { dnsLabel, isIp } from "../schema/names.ts";
import { numberThatIs, oneOf, orUnset, parsed, portNumber, textThatIs } from "../schema/scalars.ts";
import { fields, type Output, required, ruled, type Schema, unsupported } from "../schema/structure.ts";
import { connectionPool, toConnectionPool } from "./connection-pool.ts";
import { isSocketPath, protocolName, toProtocol } from "./references.ts";
import { serverTls } from "./server-tls.ts";

export const captureMode = oneOf("DEFAULT", "IPTABLES", "NONE");

export const portDetails = {
  name: orUnset(dnsLabel),
  protocol: protocolName,
  targetPort: numberThatIs("left out, since a Sidecar has no use for it", (port) => port === 0),
};

/** Null for a port with no address, which istiod accepts and then passes over. */
function toLocalEndpoint(text: string): LocalEndpoint | null | undefined {
  if (isSocketPath(text)) return { path: text.slice("unix://".length) };
  const [, ipv4, ipv6, digits] = /^(?:(127\.0\.0\.1|0\.0\.0\.0)|\[(::1?)\])?:(\d+)$/.exec(text) ?? [];
  const port = Number(digits);
  if (!(port >= 1 && port <= 65_535)) return undefined;
  const address = ipv4 ?? ipv6;
  return address ? { address, port } : null;
}

const localEndpoint = parsed(
  'a port on a loopback or wildcard address, such as "127.0.0.1:8080", or a "unix://" path',
  toLocalEndpoint,
);

export const protocolOf = (listener: unknown): string =>
  isRecord(listener) && isRecord(listener.port) && typeof listener.port.protocol === "string"
    ? listener.port.protocol.toLowerCase()
    : "";

export const withoutUdp = <T>(listener: Schema<T>) =>
  unsupported(listener, { when: (it) => protocolOf(it) === "udp", effect: "a UDP listener is left out" });

const ingressShape = fields({
  port: required(fields({ ...portDetails, number: required(portNumber) })),
  bind: orUnset(textThatIs("an IP address", isIp)),
  captureMode,
  defaultEndpoint: unsupported(orUnset(localEndpoint), {
    when: (it) => typeof it === "string" && it.startsWith(":"),
    effect: "without an address, connections are delivered where they were sent, as in istiod",
  }),
  tls: unsupported(serverTls, { effect: "it has no effect, as in istiod by default" }),
  connectionPool,
});

export const ingressListener = ruled(ingressShape, ({ port, tls }, refuse) => {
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

export function toIngress(listener: Output<typeof ingressListener>): IngressListener[] {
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
      endpoint: defaultEndpoint ?? undefined,
      connectionPool: connectionPool && toConnectionPool(connectionPool),
    },
  ];
}
