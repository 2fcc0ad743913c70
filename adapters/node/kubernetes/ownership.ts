import { isChosen, REVISION_LABEL, writesStatus } from "../../../core/index.ts";
import type { KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterSource } from "./source.ts";

/** Ask when a write's turn comes, not when it is queued. */
export interface Ownership {
  /** Whether a Gateway is this revision's to deploy. */
  readonly owns: (gateway: KubeObject) => boolean;
  readonly writesStatus: (kind: string, object: KubeObject) => boolean;
}

/** What is this revision's to write, for one term. `changed` is called whenever an answer may have changed for many. */
export function ownership(cluster: Cluster, source: ClusterSource, term: AbortSignal, changed: () => void): Ownership {
  const { revisions } = cluster;
  const labelsOf = (name = "") => source.get({ kind: "Namespace", namespace: "", name })?.object.metadata.labels;
  const chosen = new Map(source.namespaces().map((name) => [name, labelsOf(name)?.[REVISION_LABEL]]));

  function isRelabelled(name: string): boolean {
    const [before, now] = [chosen.get(name), labelsOf(name)?.[REVISION_LABEL]];
    if (now === undefined) chosen.delete(name);
    else chosen.set(name, now);
    return now !== before;
  }

  const unlisten = source.listen((refs) => {
    if (refs.filter(({ kind, name }) => kind === "Namespace" && isRelabelled(name)).length > 0) changed();
  });
  term.addEventListener("abort", unlisten);
  revisions.listen(changed, term);
  return {
    owns: ({ metadata }) => isChosen(revisions.standing, metadata.labels, labelsOf(metadata.namespace)),
    writesStatus: (kind, object) => writesStatus(revisions.standing, kind, object, labelsOf(object.metadata.namespace)),
  };
}
