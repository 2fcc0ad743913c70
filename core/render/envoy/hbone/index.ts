/** What an ambient mesh adds to a sidecar or a gateway. Each is one layer, empty in any other mesh. */
import { Trie } from "../../../base/trie.ts";
import { derive } from "../../../graph/graph.ts";
import type { Layer } from "../../../model/resource.ts";
import { wildcards } from "../../../resolve/listeners.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { View } from "../../../resolve/view.ts";
import { layerOf } from "../../layers.ts";
import { inboundOptionsOf } from "../inbound-listener.ts";
import { listenerName } from "../names.ts";
import { tunnelledInbound } from "./inbound.ts";
import { internalCluster } from "./internal.ts";
import { HBONE_PORT, MAIN_INTERNAL } from "./names.ts";
import { originateCluster, originateListener } from "./originate.ts";
import { connectTerminate } from "./terminate.ts";

const clusters = derive((mesh: Mesh, view: View) =>
  layerOf([
    ...(view.sender.tunnelling === "sends" ? [originateCluster(mesh, view)] : []),
    ...(view.tunnelledAddresses ? [internalCluster(mesh, MAIN_INTERNAL, MAIN_INTERNAL)] : []),
  ]),
);

const listeners = derive((mesh: Mesh, view: View): Layer => {
  const { tunnelledAddresses, inbound, dialect } = view;
  const sending: Layer = layerOf([originateListener(mesh, view)]);
  if (!tunnelledAddresses) return sending;
  const ending = [
    connectTerminate(mesh, view),
    tunnelledInbound(mesh, inbound, tunnelledAddresses, inboundOptionsOf(view)),
  ];
  const { address, twin } = wildcards(dialect);
  return sending.with([
    ...ending.map((resource) => [resource.name, resource] as const),
    // Envoy refuses two listeners at one address.
    ...[address, twin].flatMap((any) => (any ? [[listenerName(any, HBONE_PORT), null] as const] : [])),
  ]);
});

export const tunnelClusters = (mesh: Mesh, view: View): Layer =>
  view.sender.tunnelling ? clusters(mesh, view) : Trie.EMPTY;

export const tunnelListeners = (mesh: Mesh, view: View): Layer =>
  view.sender.tunnelling ? listeners(mesh, view) : Trie.EMPTY;
