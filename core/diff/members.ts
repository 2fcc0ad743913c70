import { type Actor, castOf } from "../explain/cast.ts";
import type { Gateway } from "../model/gateway.ts";
import { Caller } from "../resolve/caller.ts";
import { gatewaysOf } from "../resolve/gateways/selection.ts";
import { type Served, servedBy } from "../resolve/inbound.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { place, type Placed } from "../resolve/placement.ts";
import { proxyBeside } from "../resolve/proxies.ts";

export interface Member extends Actor {
  /** `NAMESPACE/NAME` of its Deployment, which its replicas share. */
  readonly label: string;
  readonly placed: Placed;
  readonly served: readonly Served[];
  /** Those that it runs. */
  readonly gateways: readonly Gateway[];
}

export const membersOf = (mesh: Mesh): Member[] =>
  castOf(mesh).map((actor) => {
    const placed = place(mesh, actor.proxy ?? proxyBeside(mesh, actor.workload));
    const { namespace, cluster } = placed;
    return {
      ...actor,
      label: `${namespace}/${actor.workload.workloadName}`,
      placed,
      served: servedBy(mesh, placed, new Caller(mesh, { namespace, selectors: [], cluster })),
      gateways: actor.kind === "gateway" ? gatewaysOf(mesh, placed) : [],
    };
  });
