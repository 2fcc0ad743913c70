/** The ports that a sidecar receives on, and where it delivers each. */
import { canonicalIp, isIpv6 } from "../base/ip.ts";
import type { IngressListener, LocalEndpoint, Sidecar } from "../model/sidecar.ts";
import { Caller } from "./caller.ts";
import { dialectOf, type Families, speaks } from "./dialect.ts";
import { type InboundPort, inboundPorts } from "./inbound.ts";
import { canBind, loopbacks, wildcards } from "./listeners.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";

const isRoutable = (address: string) =>
  canonicalIp(address) !== undefined && !/^(?:127\.|169\.254\.|0\.0\.0\.0$|::1?$|fe[89ab].:)/.test(address);

function located(endpoint: LocalEndpoint, addresses: readonly string[], families: Families): LocalEndpoint {
  if ("path" in endpoint) return endpoint;
  const { address, port } = endpoint;
  const family = { ipv6: isIpv6(address) };
  if (address !== wildcards(family).address) {
    return speaks(families, address) ? endpoint : { address: loopbacks(families).address, port };
  }
  return { address: addresses.find((own) => speaks(family, own)) ?? loopbacks(family).address, port };
}

function declared(mesh: Mesh, placed: Placed, sidecar: Sidecar, listener: IngressListener, served?: InboundPort) {
  const { port, portName, protocol, endpoint, captured = placed.proxy.listeners.capture !== "none" } = listener;
  if (!captured && !canBind(mesh, placed.proxy.listeners, port)) return [];
  const families = dialectOf(mesh, placed);
  const addresses = placed.addresses.filter(isRoutable);
  const { origin, inboundConnectionPool } = sidecar;
  const address = listener.bind ?? addresses[0] ?? wildcards(families).address;
  const connectionPool = listener.connectionPool ?? inboundConnectionPool ?? served?.connectionPool;
  const own: InboundPort = {
    port,
    protocol,
    variant: listener.variant,
    servicePort: port,
    portName,
    services: served?.services.slice(0, 1) ?? [],
    connectionPool,
    retryBudget: served?.retryBudget,
    rules: served?.rules ?? [],
    endpoint: endpoint && located(endpoint, addresses, families),
    ingress: { origin, address, binds: !captured },
  };
  return [own];
}

export function receivingPorts(mesh: Mesh, placed: Placed, sidecar: Sidecar | undefined): InboundPort[] {
  const { namespace, cluster, proxy } = placed;
  // Rules that select callers govern what they send, not what they receive.
  const receiver = new Caller(mesh, { namespace, selectors: [], cluster });
  const served = inboundPorts(mesh, placed, receiver, sidecar?.inboundConnectionPool);
  if (sidecar?.ingress.length) {
    return sidecar.ingress
      .flatMap((it) =>
        declared(
          mesh,
          placed,
          sidecar,
          it,
          served.find(({ port }) => port === it.port),
        ),
      )
      .toSorted((a, b) => a.port - b.port);
  }
  if (proxy.listeners.capture === "none") return [];
  if (!meshConfig(mesh).deliverLocally) return served;
  const { address } = loopbacks(dialectOf(mesh, placed));
  return served.map((it) => ({ ...it, endpoint: { address, port: it.port } }));
}
