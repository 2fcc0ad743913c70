import { canonicalIp } from "../../base/ip.ts";
import { uniqueBy } from "../../base/order.ts";
import { compact } from "../../base/records.ts";
import type { Gateway, Server, ServerHost, Serving } from "../../model/gateway.ts";
import { isHttp } from "../../model/service.ts";
import { variantOf } from "../conventions.ts";
import { errorAt } from "../problem.ts";
import { type Context, istioResource, reader } from "../resource.ts";
import { isDnsLabel, isHostPattern, isIp } from "../schema/names.ts";
import { anything, integer, numberThatIs, orUnset, text, textThatIs } from "../schema/scalars.ts";
import {
  distinct,
  fields,
  listOf,
  mapOf,
  type Output,
  required,
  type Rule,
  ruled,
  unsupported,
} from "../schema/structure.ts";
import { isSocketPath, isUnixAddress, protocolName, toProtocol } from "./references.ts";
import { passesThrough, serverTls, toServerTls } from "./server-tls.ts";

function splitHost(entry: string): ServerHost {
  const slash = entry.indexOf("/");
  const host = entry.slice(slash + 1);
  return { namespace: slash < 0 ? "*" : entry.slice(0, slash), host: canonicalIp(host) ?? host.toLowerCase() };
}

const serverHost = textThatIs(
  'a full host name, an IP address or a wildcard such as "*.example.com", after an optional "namespace/"',
  (entry) => {
    const { namespace, host } = splitHost(entry);
    const whole = host === "*" || (host.includes(".") && !/^\*[^.]/.test(host));
    return (
      (namespace === "*" || namespace === "." || isDnsLabel(namespace)) && whole && (isIp(host) || isHostPattern(host))
    );
  },
);

/** It ends up in the names of route tables and statistics. */
const printable = textThatIs("a name without control characters", (name) => /^\P{Cc}+$/u.test(name));

const shape = fields({
  name: orUnset(printable),
  port: required(
    fields({
      number: required(integer(0, 65_535)),
      name: required(printable),
      protocol: required(protocolName),
      targetPort: numberThatIs("left out, since the Service says which port is listened on", (port) => port === 0),
    }),
  ),
  bind: orUnset(textThatIs('an IP address or a "unix://" path', (value) => isIp(value) || isSocketPath(value))),
  hosts: required(listOf(serverHost, { min: 1 })),
  tls: serverTls,
  defaultEndpoint: unsupported(text, { when: Boolean, effect: "it has no effect, as in istiod" }),
});

type Spec = Output<typeof shape>;

const speaksHttp = ({ port }: Spec) => {
  const protocol = toProtocol(port.protocol);
  return protocol !== "udp" && isHttp(protocol);
};

const portRules: Rule<Spec> = ({ port, bind }, refuse) => {
  if (port.protocol === "") refuse("is required", "port", "protocol");
  if (isUnixAddress(bind) !== (port.number === 0)) {
    refuse("must be 0 for a Unix socket, and from 1 to 65535 otherwise", "port", "number");
  }
};

const tlsRules: Rule<Spec> = (server, refuse) => {
  const { tls, port } = server;
  if (toProtocol(port.protocol) === "tls") {
    if (!tls) refuse(`is required for protocol ${port.protocol}`, "tls");
  } else if (tls && !speaksHttp(server)) {
    refuse("needs protocol HTTPS or TLS", "tls");
  } else if (tls && (!passesThrough(tls) || tls.caCertificates || tls.privateKey || tls.serverCertificate)) {
    refuse(`can set only httpsRedirect for protocol ${port.protocol}; use HTTPS to end TLS`, "tls");
  }
};

const gateway = fields({
  selector: mapOf(text, text),
  servers: required(
    ruled(
      listOf(ruled(shape, portRules, tlsRules), { min: 1 }),
      distinct(({ port }) => port.name, "port", "name"),
    ),
  ),
});

function servingOf(server: Spec): Serving {
  const protocol = server.port.protocol.toLowerCase();
  const httpsRedirect = server.tls && (server.tls.httpsRedirect ?? false);
  if (speaksHttp(server)) return { type: "http", httpsRedirect };
  if (!server.tls) return { type: "tcp" };
  const tls = toServerTls(server.tls);
  if (!tls) return { type: server.tls.mode === "AUTO_PASSTHROUGH" ? "auto-passthrough" : "passthrough" };
  return protocol === "https" ? { type: "http", tls, httpsRedirect } : { type: "tcp", tls };
}

function toServer(server: Spec, index: number, { ref }: Context): Server {
  const { port, bind, name } = server;
  const hosts = server.hosts
    .map(splitHost)
    .map(({ namespace, host }) => ({ namespace: namespace === "." ? ref.namespace : namespace, host }));
  return compact({
    ...servingOf(server),
    ...variantOf(port.protocol),
    origin: { ...ref, field: `spec.servers[${index}]` },
    port: port.number,
    portName: port.name,
    bind: bind && (canonicalIp(bind) ?? bind),
    hosts: uniqueBy(hosts, ({ namespace, host }) => `${namespace}/${host}`),
    name,
  });
}

export const readGateway = reader(istioResource(gateway, anything), ({ spec }, context) => {
  const { ref, entity, problems } = context;
  if (!isDnsLabel(ref.name)) {
    problems.push(
      errorAt(["metadata", "name"], "must have no dots and 63 characters at most, so that routes can name it"),
    );
  }
  const record: Gateway = {
    ...entity,
    name: ref.name,
    runners: { type: "selector", selector: spec.selector ?? {} },
    servers: spec.servers.map((server, index) => toServer(server, index, context)),
    reader: { namespace: ref.namespace },
  };
  return { gateways: [record] };
});
