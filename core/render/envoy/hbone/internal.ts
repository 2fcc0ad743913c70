import { Cluster_DiscoveryType as DiscoveryType } from "../../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { derive } from "../../../graph/graph.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { circuitBreakers, httpFields } from "../cluster-policy.ts";
import { cluster, IDLE_FIVE_MINUTES } from "../clusters.ts";
import type { ListenerFields } from "../listener-parts.ts";
import { internalSocket } from "./sockets.ts";

/** It has no socket: only its own proxy's clusters reach it. */
export const internalListener = (name: string): ListenerFields => ({ name, internalListener: {} });

export const internalCluster = derive((mesh: Mesh, name: string, serverListenerName: string): Resource =>
  cluster(mesh, name, {
    type: DiscoveryType.STATIC,
    loadAssignment: {
      clusterName: name,
      endpoints: [{ lbEndpoints: [{ endpoint: { address: { envoyInternalAddress: { serverListenerName } } } }] }],
    },
    circuitBreakers: circuitBreakers(),
    transportSocket: internalSocket(),
    ...httpFields("client", IDLE_FIVE_MINUTES),
  }),
);
