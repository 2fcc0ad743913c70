import { canonicalIp } from "../../base/ip.ts";
import { isRecord, nonEmpty } from "../../base/records.ts";
import type { EgressListener, HostImport, Sidecar } from "../../model/sidecar.ts";
import { istioResource, reader } from "../resource.ts";
import { dnsLabel, isDnsLabel, isHostPattern, isIp } from "../schema/names.ts";
import { anything, integer, meaning, numberThatIs, oneOf, orUnset, portNumber, textThatIs } from "../schema/scalars.ts";
import {
  atLeastOne,
  distinct,
  fields,
  listOf,
  type Output,
  required,
  type Rule,
  ruled,
  unsupported,
} from "../schema/structure.ts";
import { connectionPool, toConnectionPool } from "./connection-pool.ts";
import { destination, isSocketPath, isUnixAddress, protocolName, toProtocol, workloadSelector } from "./references.ts";
import { serverTls } from "./server-tls.ts";

const captureMode = oneOf("DEFAULT", "IPTABLES", "NONE");

const portDetails = {
  name: orUnset(dnsLabel),
  protocol: protocolName,
  targetPort: numberThatIs("left out, since a Sidecar has no use for it", (port) => port === 0),
};

const localEndpoint = textThatIs(
  'a port on a loopback or wildcard address, such as "127.0.0.1:8080", or a "unix://" path',
  (value) => {
    const port = Number(/^(?:127\.0\.0\.1|0\.0\.0\.0|\[::1?\])?:(\d+)$/.exec(value)?.[1]);
    return (port >= 1 && port <= 65_535) || isSocketPath(value);
  },
);

const ingressListener = fields({
  port: required(fields({ ...portDetails, number: required(portNumber) })),
  bind: orUnset(textThatIs("an IP address", isIp)),
  captureMode,
  defaultEndpoint: orUnset(localEndpoint),
  tls: serverTls,
  connectionPool,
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
    if (!port) return;
    if (isUnixAddress(bind) === Boolean(port.number)) {
      refuse("must be 0 for a Unix socket, and from 1 to 65535 otherwise", "port", "number");
    }
    if (isUnixAddress(bind) && captureMode === "IPTABLES")
      refuse("cannot be IPTABLES for a Unix socket", "captureMode");
  },
);

type Egress = Output<typeof egressListener>;

function isExotic(listener: unknown): boolean {
  if (!isRecord(listener)) return false;
  const { bind, port } = listener;
  const protocol = isRecord(port) && typeof port.protocol === "string" ? port.protocol : "";
  return (typeof bind === "string" && isUnixAddress(bind)) || /^(?:http_proxy|udp)$/i.test(protocol);
}

const catchAllLast: Rule<Egress[]> = (listeners, refuse) => {
  const index = listeners.slice(0, -1).findIndex(({ port }) => !port);
  if (index >= 0) refuse("a listener with no port must be the last, and the only such", index);
};

/** The mode defaults to REGISTRY_ONLY once the policy is present at all. */
const outboundTrafficPolicy = ruled(
  fields({ mode: meaning({ REGISTRY_ONLY: "block", ALLOW_ANY: "allow" }), egressProxy: unsupported(destination) }),
  ({ mode, egressProxy }, refuse) => {
    if (egressProxy && mode !== "allow") refuse("needs mode ALLOW_ANY", "egressProxy");
    if (egressProxy && !egressProxy.port) refuse("is required", "egressProxy", "port");
  },
);

const sidecar = ruled(
  fields({
    workloadSelector,
    ingress: unsupported(
      ruled(
        listOf(ingressListener),
        distinct(({ port }) => port.number, "port", "number"),
      ),
    ),
    egress: ruled(
      listOf(
        unsupported(egressListener, {
          when: isExotic,
          effect: "a Unix socket, HTTP_PROXY or UDP listener is left out",
        }),
      ),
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
  const protocol = toProtocol(port?.protocol);
  if (isExotic(listener) || protocol === "udp") return [];
  return [
    {
      port: port?.number ? { number: port.number, protocol } : undefined,
      bind: bind && canonicalIp(bind),
      captured: captureMode !== "NONE",
      hosts: hosts.map(toImport),
    },
  ];
}

/** No listeners would mean every host, so leaving all of them out must not come to that. */
function toEgress(listeners: readonly Egress[] = []): EgressListener[] {
  const kept = listeners.flatMap(toListener);
  return kept.length === 0 && listeners.length > 0 ? [{ captured: true, hosts: [] }] : kept;
}

export const readSidecar = reader(istioResource(sidecar, anything), ({ spec }, { entity }) => {
  const record: Sidecar = {
    ...entity,
    selector: nonEmpty(spec.workloadSelector?.labels),
    egress: toEgress(spec.egress),
    unknownTraffic: spec.outboundTrafficPolicy && (spec.outboundTrafficPolicy.mode ?? "block"),
    inboundConnectionPool: spec.inboundConnectionPool && toConnectionPool(spec.inboundConnectionPool),
  };
  return { sidecars: [record] };
});
