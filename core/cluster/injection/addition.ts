/** What the variants for pods have in common. Each gives the part of a pod that it adds. */
import type { Labels } from "../../base/labels.ts";
import type { Wishes } from "../../ingest/injection/pod.ts";
import type { ProxyIds } from "../../model/injection.ts";
import type { Container, ContainerPort } from "../../model/pod.ts";
import type { ProxyPlan } from "./proxy.ts";

export interface PodPlan extends ProxyPlan {
  readonly wishes: Wishes;
  /** The pod's own containers, without its init containers. */
  readonly applications: readonly Container[];
  readonly ports: readonly ContainerPort[];
  /** Those that the pod's own definition of the proxy sets. */
  readonly ownIds: Partial<ProxyIds>;
  readonly native: boolean;
}

export const REWRITE_PROBES = "sidecar.istio.io/rewriteAppHTTPProbers";

export const holdsApplication = ({ config, global }: ProxyPlan): boolean =>
  config.holdApplicationUntilProxyStarts || global.proxy.holdApplicationUntilProxyStarts;

export const agentCommand = (...args: string[]) => ({ exec: { command: ["pilot-agent", ...args] } });

/** The names by which telemetry knows the workload. */
export function canonicalLabels({ labels, workload }: ProxyPlan): Labels {
  const first = (...names: string[]) => names.map((name) => labels[name]).find(Boolean);
  const [nameLabel, revisionLabel] = ["service.istio.io/canonical-name", "service.istio.io/canonical-revision"];
  const name = first(nameLabel, "app.kubernetes.io/name", "app") ?? workload.name ?? "";
  return {
    [nameLabel]: name.slice(0, 63).replaceAll(/^[-_.]+|[-_.]+$/g, ""),
    [revisionLabel]: first(revisionLabel, "app.kubernetes.io/version", "version") ?? "latest",
  };
}

/** Names the revision, and keeps kubectl on the application rather than the proxy. */
export function commonAnnotations({ injector, applications: [first], annotations }: PodPlan): Labels {
  const defaults = ["default-container", "default-logs-container"].flatMap((name) => {
    const key = `kubectl.kubernetes.io/${name}`;
    return first && !(key in annotations) ? [[key, first.name] as const] : [];
  });
  return { "istio.io/rev": injector.settings.revision, ...Object.fromEntries(defaults) };
}
