import type { ControlPlane } from "../../../core/index.ts";
import { hasStatus, pathOf } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterSource } from "./source.ts";
import { WriteQueue } from "./write-queue.ts";

const CLASS_POLL_MS = 1000;

/** Creates each built-in class that is missing, once the cluster has the CRD. One that exists is never changed. */
export function createGatewayClasses(
  cluster: Cluster,
  source: ClusterSource,
  plane: ControlPlane,
  term: AbortSignal,
): void {
  const queue = new WriteQueue(cluster.log, term);
  const classes = source.informerOf("GatewayClass");

  function create({ name, controllerName, description }: ReturnType<ControlPlane["gatewayClasses"]>[number]) {
    const collection = classes.collection;
    if (!collection || classes.get(`/${name}`)) return undefined;
    const body = {
      apiVersion: collection.apiVersion,
      kind: "GatewayClass",
      metadata: { name },
      spec: { controllerName, description },
    };
    return cluster.client.call(pathOf(collection), { method: "POST", body, signal: term }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }

  const review = () =>
    plane.gatewayClasses().forEach((each) => queue.has(each.name) || queue.add(each.name, () => create(each)));
  // An empty list is no change, so nothing else would tell that the CRD has come.
  const timer = setInterval(review, CLASS_POLL_MS).unref();
  term.addEventListener("abort", () => clearInterval(timer));
  review();
}
