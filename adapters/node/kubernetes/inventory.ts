/** Lists what a cluster holds of Istio's installation. What the user may not list is noted, and the rest goes on. */
import {
  type ClusterObject,
  configMapsOf,
  injectorConfigMapName,
  type Inventory,
  pluralOf,
} from "../../../core/index.ts";
import { CONFIG_MAPS, type KubeClient } from "./client.ts";
import type { ClusterSettings } from "./cluster.ts";
import { listServed } from "./pages.ts";

interface Wanted {
  readonly kind: string;
  /** The first that is served is listed. */
  readonly apiVersions: readonly string[];
  readonly hides: string;
  readonly minor?: boolean;
}

const IDLE_WORKLOADS = "workloads that have no pod now";
const EXPERIMENTAL = ["gateway.networking.x-k8s.io/v1alpha1"];
const MCS = ["multicluster.x-k8s.io/v1beta1", "multicluster.x-k8s.io/v1alpha1"];

const INSTALLED: readonly Wanted[] = [
  { kind: "Deployment", apiVersions: ["apps/v1"], hides: "istiod's flags and variables" },
  { kind: "DaemonSet", apiVersions: ["apps/v1"], hides: "Istio's CNI plugin", minor: true },
  { kind: "StatefulSet", apiVersions: ["apps/v1"], hides: IDLE_WORKLOADS, minor: true },
  { kind: "CronJob", apiVersions: ["batch/v1"], hides: IDLE_WORKLOADS, minor: true },
  {
    kind: "MutatingWebhookConfiguration",
    apiVersions: ["admissionregistration.k8s.io/v1"],
    hides: "an injector outside the cluster",
    minor: true,
  },
];

/** istiod can act on these, and Luff does not read them. The variable that turns each on is reported in any case. */
const STRANGERS = Object.entries({
  XBackend: EXPERIMENTAL,
  XBackendTrafficPolicy: EXPERIMENTAL,
  XListenerSet: EXPERIMENTAL,
  InferencePool: ["inference.networking.k8s.io/v1"],
  ServiceExport: MCS,
  ServiceImport: MCS,
}).map(([kind, apiVersions]): Wanted => ({ kind, apiVersions, hides: "the resources of that kind", minor: true }));

export async function takeInventory(
  client: KubeClient,
  inventory: Inventory,
  { namespace, revision }: Pick<ClusterSettings, "namespace" | "revision">,
): Promise<void> {
  async function ofKind({ kind, apiVersions, ...gap }: Wanted, visit: (object: ClusterObject) => void) {
    const plural = pluralOf(kind);
    const collections = apiVersions.map((apiVersion) => ({ apiVersion, plural }));
    const what = `${plural}.${apiVersions[0]!.replace(/\/.*/, "")}`;
    if (!(await listServed(client, collections, {}, visit))) inventory.unread.push({ what, ...gap });
  }

  async function configMap(name: string, hides: string) {
    const collection = { ...CONFIG_MAPS, namespace };
    const only = { fieldSelector: `metadata.name=${name}` };
    const isRead = await listServed<ClusterObject>(client, [collection], only, (it) => inventory.see("ConfigMap", it));
    if (!isRead) inventory.unread.push({ what: `configmaps/${name}`, hides });
  }

  await Promise.all([
    ...INSTALLED.map((wanted) => ofKind(wanted, (object) => inventory.see(wanted.kind, object))),
    ...STRANGERS.map((wanted) => ofKind(wanted, (object) => inventory.seeStranger(wanted.kind, object))),
    configMap(injectorConfigMapName(revision), "the injector's templates and values"),
  ]);
  const sources = inventory.controlPlanes.filter(({ metadata }) => metadata.namespace === namespace);
  const names = new Set(sources.flatMap(configMapsOf));
  await Promise.all(Array.from(names, (name) => configMap(name, "the variables that istiod takes from it")));
}
