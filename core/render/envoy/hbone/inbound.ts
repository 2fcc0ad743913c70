/** A sidecar's `main_internal`: its usual inbound chains, for connections whose mutual TLS was their tunnel's. */
import { isIpv6 } from "../../../base/ip.ts";
import { TrafficDirection } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import { ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { derive } from "../../../graph/graph.ts";
import type { Resource } from "../../../model/resource.ts";
import { entrancesOf } from "../../../resolve/entrances.ts";
import { reservedPortsOf } from "../../../resolve/listeners.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { Inbound } from "../../../resolve/sidecars.ts";
import { piece, resource } from "../../encoding.ts";
import { chainsOf } from "../inbound-chains.ts";
import { type InboundOptions, sniffer } from "../inbound-listener.ts";
import { type Chain, originalDestination } from "../listener-parts.ts";
import { listenerAccessLogs } from "../network-filters.ts";
import { internalListener } from "./internal.ts";
import { MAIN_INTERNAL } from "./names.ts";

/** Its chains match only `addresses`, or a caller could have the sidecar dial anywhere. */
export const tunnelledInbound = derive(
  (mesh: Mesh, { ports, policies }: Inbound, addresses: readonly string[], options: InboundOptions): Resource => {
    mesh.encoded.listeners++;
    const entrances = entrancesOf(ports, { mode: "disable", ports: [] }, true, reservedPortsOf(mesh, options));
    const prefixRanges = addresses.map((addressPrefix) => ({
      addressPrefix,
      prefixLen: isIpv6(addressPrefix) ? 128 : 32,
    }));
    const filterChains = entrances
      .flatMap((entrance) => chainsOf(mesh, entrance, { policies, options, tunnelled: true }))
      .map(({ filterChainMatch: match, ...chain }): Chain => ({
        ...chain,
        filterChainMatch: {
          destinationPort: match?.destinationPort,
          applicationProtocols: match?.applicationProtocols,
          prefixRanges,
        },
      }));
    const listener = piece(ListenerSchema, {
      ...internalListener(MAIN_INTERNAL),
      trafficDirection: TrafficDirection.INBOUND,
      continueOnListenerFiltersTimeout: true,
      listenerFilters: [originalDestination(), sniffer(entrances)],
      filterChains,
      accessLog: listenerAccessLogs(mesh, "inbound", options),
    });
    return resource(MAIN_INTERNAL, [listener]);
  },
);
