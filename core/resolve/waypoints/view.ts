import { type Loader, loaderOf } from "../extensions.ts";
import type { Subject } from "../attachment.ts";
import type { Mesh } from "../mesh.ts";
import type { Placed } from "../placement.ts";
import { scopeOf } from "../scope.ts";
import { type Observer, observerOf } from "../telemetry.ts";
import { waypointsOf } from "./binding-members.ts";

/** All that decides which services a waypoint serves, and where it sends their traffic. */
export interface Post {
  /** The ids of the Gateways whose traffic reaches it. */
  readonly gateways: readonly string[];
  readonly namespace: string;
  readonly cluster: string | undefined;
  /** Those of DestinationRules that pick it, as in its scope. */
  readonly selectors: readonly string[];
}

export interface WaypointView {
  readonly post: Post;
  readonly subject: Subject;
  readonly observer: Observer;
  readonly loader: Loader;
  /** Whether it tells servers who their client is, in X-Forwarded-Client-Cert. */
  readonly namesClients: boolean;
}

const NAMES_CLIENTS = "ambient.istio.io/xfcc-include-client-identity";

export function waypointFor(mesh: Mesh, placed: Placed): WaypointView {
  const { namespace, labels, cluster, proxy } = placed;
  return {
    post: { gateways: waypointsOf(mesh, placed), namespace, cluster, selectors: scopeOf(mesh, placed).selectors },
    subject: { namespace, labels, proxy: { role: proxy.role } },
    observer: observerOf(mesh, placed),
    loader: loaderOf(placed),
    namesClients: proxy.annotations?.[NAMES_CLIENTS]?.toLowerCase() === "true",
  };
}
