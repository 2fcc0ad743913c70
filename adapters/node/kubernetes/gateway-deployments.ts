import {
  API_GATEWAY,
  type ControlPlane,
  type DeploymentFlaw,
  gatewayObjects,
  isDeployable,
  type LiveObject,
  type PlanOptions,
  refKey,
  reportedFlaw,
  type ResourceRef,
} from "../../../core/index.ts";
import type { Cluster } from "./cluster.ts";
import { GatewayInputs } from "./gateway-inputs.ts";
import { GatewayKeeper } from "./gateway-keeper.ts";
import type { InjectorSource } from "./injector.ts";
import { ownership } from "./ownership.ts";
import type { ClusterSource } from "./source.ts";
import { refOf } from "./status.ts";
import { WriteQueue } from "./write-queue.ts";

/** A change to one of these may alter any Gateway's objects. Of ConfigMaps, only the MeshConfig's can. */
const SHARED_KINDS = new Set(["GatewayClass", "ListenerSet", "Namespace", "ProxyConfig"]);

const NO_INJECTOR: DeploymentFlaw = { reason: "Invalid", message: "the injector's ConfigMap is invalid" };

/** Keeps a ServiceAccount, a Deployment and a Service for each Gateway that asks, for one term of leadership. */
export function deployGateways(
  cluster: Cluster,
  source: ClusterSource,
  plane: ControlPlane,
  injectors: InjectorSource,
  { copyMetadata }: Pick<PlanOptions, "copyMetadata">,
  term: AbortSignal,
): void {
  const { log, settings } = cluster;
  const queue = new WriteQueue(log, term);
  const keepers = new Map<string, { readonly ref: ResourceRef; readonly keeper: GatewayKeeper }>();
  const flawed = new Map<string, ResourceRef>();
  const review = (ref: ResourceRef) => queue.add(refKey(ref), () => deploy(ref));
  const reviewAll = () =>
    queue.add("all", (): undefined => {
      for (const found of source.all(API_GATEWAY)) review(refOf(API_GATEWAY, found));
    });
  const usersOf = (keys: ReadonlySet<string>) =>
    [...keepers.values()].filter(({ keeper }) => keeper.keys.some((key) => keys.has(key)));
  const inputs = new GatewayInputs(cluster, term, (keys) =>
    keys ? usersOf(new Set(keys)).forEach(({ ref }) => review(ref)) : reviewAll(),
  );
  const { owns } = ownership(cluster, source, term, reviewAll);

  function report(ref: ResourceRef, flaw: DeploymentFlaw | undefined): undefined {
    if (term.aborted) return;
    if (flaw) flawed.set(refKey(ref), ref);
    else flawed.delete(refKey(ref));
    if (!plane.gatewayDeployments.report(ref, flaw) || !flaw) return;
    const about = { gateway: `${ref.namespace}/${ref.name}`, reason: flaw.message };
    log[flaw.reason === "NameTaken" ? "info" : "warn"](about, "a Gateway is not deployed as it asks");
  }

  /** Its objects stay: they go with the Gateway, or pass to whoever has it now. */
  function release(ref: ResourceRef): undefined {
    keepers.get(refKey(ref))?.keeper.stop();
    keepers.delete(refKey(ref));
    return report(ref, undefined);
  }

  function keeperOf(ref: ResourceRef): GatewayKeeper {
    const keeper = keepers.get(refKey(ref))?.keeper ?? new GatewayKeeper(cluster, inputs, () => review(ref));
    keepers.set(refKey(ref), { ref, keeper });
    return keeper;
  }

  function deploy(ref: ResourceRef): Promise<unknown> | undefined {
    const gateway = source.get<LiveObject>(ref)?.object;
    if (!gateway || !owns(gateway) || !isDeployable(gateway)) return release(ref);
    const injector = injectors.current();
    const network = injector?.config.values.global.network;
    const plan = plane.gatewayDeployments.planOf(ref, { copyMetadata, network });
    if (!plan) return release(ref);
    if (!injector) return report(ref, NO_INJECTOR);
    const keeper = keeperOf(ref);
    const beside = (name: string) => `${ref.namespace}/${name}`;
    keeper.keys = [plan.name, plan.serviceAccount, plan.parameters].flatMap((name) => (name ? beside(name) : []));
    const overlays = inputs.overlays(plan.parameters && beside(plan.parameters));
    if (!overlays) return undefined;
    const request = { gateway, plan, overlays, revision: settings.revision };
    const build = gatewayObjects(injector, request);
    if (build.type === "refused") return report(ref, build.flaw);
    return keeper.keep(request, build.objects, term)?.then(() => report(ref, keeper.flaw)) ?? report(ref, keeper.flaw);
  }

  const unlisten = source.listen((refs) => {
    for (const ref of refs) {
      if (ref.kind === API_GATEWAY) review(ref);
      if (SHARED_KINDS.has(ref.kind) || (ref.kind === "ConfigMap" && ref.namespace === settings.namespace)) reviewAll();
    }
    // One that has gone may have been in a Gateway's way.
    const gone = refs.filter((ref) => ref.kind === "Service" && !source.get(ref));
    if (gone.length === 0) return;
    for (const { keeper } of usersOf(new Set(gone.map((it) => `${it.namespace}/${it.name}`)))) keeper.recheck();
  });
  const unfollow = injectors.listen(reviewAll);
  term.addEventListener("abort", () => {
    unlisten();
    unfollow();
    for (const { keeper } of keepers.values()) keeper.stop();
    for (const ref of flawed.values()) plane.gatewayDeployments.report(ref, undefined);
  });
  for (const found of source.all(API_GATEWAY))
    if (owns(found.object)) report(refOf(API_GATEWAY, found), reportedFlaw(found.object));
  reviewAll();
}
