/** Gathers what the variants need to know of a pod. */
import { compact } from "../../base/records.ts";
import type { Wishes } from "../../ingest/injection/pod.ts";
import { workloadOwning } from "../../ingest/kubernetes/owner.ts";
import type { Container, Owner, Pod } from "../../model/pod.ts";
import type { PodPlan } from "./addition.ts";
import type { Injector } from "./injector.ts";
import { allOf, find, isInjected, type Provenance } from "./overrides.ts";
import { proxyConfigOf } from "./proxy-config.ts";
import { idsOr1337, PROXY } from "./proxy.ts";

function workloadOf({ metadata = {} }: Pod): Owner {
  const controller = metadata.generateName ? metadata.ownerReferences?.find((owner) => owner.controller) : undefined;
  return controller
    ? workloadOwning(controller, metadata.labels ?? {})
    : { apiVersion: "v1", kind: "Pod", name: metadata.name };
}

const onOpenShift = ({ options, config }: Injector) =>
  options.openShift ?? config.values.global.platform === "openshift";

/** OpenShift gives all of a pod's containers one user, and capture would then spare the application too. */
export function withoutAssignedIds(injector: Injector, { spec }: Pod, own: Container): Container {
  const user = own.securityContext?.runAsUser;
  const shared = allOf(spec).some((each) => !isInjected(each) && each.securityContext?.runAsUser === user);
  if (own.name !== PROXY || user === undefined || !shared || !onOpenShift(injector)) return own;
  return { ...own, securityContext: compact({ ...own.securityContext, runAsUser: undefined, runAsGroup: undefined }) };
}

export interface Circumstances {
  readonly namespace: string;
  /** For a template, what it is the template of. */
  readonly workload?: Owner;
  readonly wishes: Wishes;
  readonly provenance: Provenance;
}

export function planOf(
  injector: Injector,
  pod: Pod,
  { namespace, workload, wishes, provenance }: Circumstances,
): PodPlan {
  const { labels = {}, annotations = {} } = pod.metadata ?? {};
  const applications = (pod.spec.containers ?? []).filter((container) => !isInjected(container));
  const own = find(provenance.own, PROXY);
  const native = annotations["sidecar.istio.io/nativeSidecar"];
  return {
    injector,
    global: injector.config.values.global,
    habits: {},
    config: proxyConfigOf(injector, namespace, labels, wishes.proxyConfig),
    namespace,
    labels,
    annotations,
    workload: workload ?? workloadOf(pod),
    serviceAccount: pod.spec.serviceAccountName || "default",
    ids: idsOr1337(onOpenShift(injector) ? injector.proxyIds(namespace) : {}),
    wishes,
    applications,
    ports: [...applications, own].flatMap((container) => container?.ports ?? []),
    ownIds: compact({ user: own?.securityContext?.runAsUser, group: own?.securityContext?.runAsGroup }),
    native: native
      ? native !== "false"
      : (injector.options.nativeSidecars ?? injector.runsNativeSidecars(pod.spec.nodeName)),
  };
}

const PATH_NAMES = new Map([
  ["cluster", "ISTIO_META_CLUSTER_ID"],
  ["net", "ISTIO_META_NETWORK"],
]);

/** A webhook's path may set variables: `/inject/cluster/east/net/one`, or in the old form `/inject/:ENV:net=one`. */
export function variablesInPath(path = ""): Record<string, string> {
  const rest = path.replace(/^\/[^/]*\/?/, "").replace(/\/$/, "");
  const pairs = rest.startsWith(":ENV:")
    ? rest.split(":ENV:").map((pair) => /^([^=]+)=(.*)$/.exec(pair) ?? [])
    : [...rest.matchAll(/([^/]*)\/([^/]*)\/?/gy)];
  return Object.fromEntries(
    pairs.flatMap(([, name, value = ""]) =>
      name ? [[PATH_NAMES.get(name) ?? name.toUpperCase(), value.replaceAll("--slash--", "/")]] : [],
    ),
  );
}
