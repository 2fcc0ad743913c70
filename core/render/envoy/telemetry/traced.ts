/**
 * Spans name their workload, so tracing inside the shared listeners would give each workload its own copy of them
 * all. Instead, a thin layer above each shared one holds just the HTTP listeners, with the workload's tracing added.
 */
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { digestOfDigests } from "../../../base/digest.ts";
import { type Change, Trie } from "../../../base/trie.ts";
import { TrafficDirection } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import { type FilterChain, type Listener, ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { HttpConnectionManagerSchema } from "../../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { derive } from "../../../graph/graph.ts";
import type { Layer, Layers, Resource } from "../../../model/resource.ts";
import type { Side } from "../../../model/telemetry.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { View } from "../../../resolve/view.ts";
import { type Piece, piece, typeUrlOf } from "../../encoding.ts";
import { tracingFields } from "./tracing.ts";

type Additions = Readonly<Record<Side, Piece | undefined>>;

const MANAGER = typeUrlOf(HttpConnectionManagerSchema);

const carriesHttp = (chain: FilterChain | undefined) =>
  chain?.filters.some(({ typedConfig }) => typedConfig?.typeUrl === MANAGER);

const decoded = new WeakMap<Resource, Listener | null>();

/** Null for a listener with no HTTP chain. */
function httpListenerOf(resource: Resource): Listener | null {
  if (!decoded.has(resource)) {
    const listener = fromBinary(ListenerSchema, concatBytes(...resource.parts));
    decoded.set(resource, [...listener.filterChains, listener.defaultFilterChain].some(carriesHttp) ? listener : null);
  }
  return decoded.get(resource)!;
}

const withFields = (chain: FilterChain, { bytes }: Piece): FilterChain => ({
  ...chain,
  filters: chain.filters.map((filter) =>
    filter.typedConfig?.typeUrl === MANAGER
      ? { ...filter, typedConfig: { ...filter.typedConfig, value: concatBytes(filter.typedConfig.value, bytes) } }
      : filter,
  ),
});

function withTracing(mesh: Mesh, resource: Resource, additions: Additions): Resource | undefined {
  const listener = httpListenerOf(resource);
  const addition = additions[listener?.trafficDirection === TrafficDirection.INBOUND ? "server" : "client"];
  if (!listener || !addition) return undefined;
  mesh.encoded.listeners++;
  const bytes = toBinary(ListenerSchema, {
    ...listener,
    filterChains: listener.filterChains.map((chain) => withFields(chain, addition)),
    defaultFilterChain: listener.defaultFilterChain && withFields(listener.defaultFilterChain, addition),
  });
  const version = digestOfDigests([resource.version, addition.digest]);
  return { ...resource, version, parts: [bytes], size: bytes.length };
}

/** Remembers its last answer, so that it redoes only the listeners that have changed since. */
const tracerOf = derive((mesh: Mesh, { telemetry }: View): ((layers: Layers) => Layers) => {
  const addition = (side: Side) => {
    const { spans } = telemetry[side];
    return spans && piece(HttpConnectionManagerSchema, { tracing: tracingFields(spans) });
  };
  const additions = { client: addition("client"), server: addition("server") };
  let last: Layers = [];
  return (layers) => {
    const stack = layers.flatMap((layer, depth): Layer[] => {
      const [above = Trie.EMPTY, below = Trie.EMPTY] = last.slice(2 * depth);
      const changes: Change<Resource>[] = [];
      layer.changesSince(below, (name, it) => changes.push([name, it ? withTracing(mesh, it, additions) : undefined]));
      return [above.with(changes), layer];
    });
    if (stack.length !== last.length || stack.some((layer, depth) => layer !== last[depth])) last = stack;
    return last;
  };
});

export const traced = (mesh: Mesh, view: View, listeners: Layers): Layers =>
  (view.telemetry.client.spans ?? view.telemetry.server.spans) ? tracerOf(mesh, view)(listeners) : listeners;
