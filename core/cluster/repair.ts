/** Pods that started before Istio's CNI plugin could redirect their traffic. Only a new sandbox cures one. */
import type { Labels } from "../base/labels.ts";

export type RepairMode = "label" | "delete";

export const UNINITIALIZED = "cni.istio.io/uninitialized";

/** What `istio-validation` exits with when it finds no redirection. */
const NOT_REDIRECTED = 126;

interface ContainerState {
  readonly terminated?: { readonly exitCode: number };
}

export interface StartingPod {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly deletionTimestamp?: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
  };
  readonly status?: {
    readonly initContainerStatuses?: readonly {
      readonly name: string;
      readonly state?: ContainerState;
      readonly lastState?: ContainerState;
    }[];
  };
}

function failsValidation({ status }: StartingPod): boolean {
  const container = status?.initContainerStatuses?.find(({ name }) => name === "istio-validation");
  // One that has since passed keeps its last failure on record.
  return (container?.state?.terminated ?? container?.lastState?.terminated)?.exitCode === NOT_REDIRECTED;
}

export function needsRepair(pod: StartingPod, mode: RepairMode): boolean {
  const { annotations = {}, labels = {}, deletionTimestamp } = pod.metadata;
  if (!("sidecar.istio.io/status" in annotations) || deletionTimestamp !== undefined) return false;
  return failsValidation(pod) && (mode === "delete" || !(UNINITIALIZED in labels));
}

/** It has the reason that Istio's CNI agent gives, for whoever alerts on that. */
export function repairEvent({ name, namespace, uid }: StartingPod["metadata"], mode: RepairMode, now: string): object {
  const done = mode === "delete" ? "deleted" : `labelled ${UNINITIALIZED}`;
  return {
    apiVersion: "v1",
    kind: "Event",
    metadata: { name: `luff-${mode}.${uid}`, namespace },
    involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid },
    type: "Warning",
    reason: mode === "delete" ? "DeleteBrokenPod" : "LabelBrokenPod",
    message: `The pod started without traffic redirection, so it was ${done}`,
    source: { component: "luff" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
}
