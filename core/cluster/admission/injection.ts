import { printable } from "../../ingest/problem.ts";
import { type Injector, injectPod } from "../injection/index.ts";
import { type AdmissionRequest, shortList, type AdmissionVerdict } from "./review.ts";

const NO_INJECTOR = "Luff cannot read the injector's ConfigMap, and admits no pod without it; its log has the fault";

const LEFT_OUT = "the mesh's discoverySelectors leave this namespace out, so the pod's sidecar will not become ready";

export interface Admitting {
  /** Undefined while its settings are unknown. */
  readonly injector: Injector | undefined;
  /** The request's, which may carry variables. */
  readonly path: string;
  /** Whether the pod's namespace is known to be outside the mesh. */
  readonly isLeftOut?: boolean;
}

export function injectAdmission(request: AdmissionRequest, { injector, path, isLeftOut }: Admitting): AdmissionVerdict {
  const { resource, write, namespace } = request;
  // A pod that exists cannot be given a container.
  if (resource.group !== "" || resource.resource !== "pods" || !write || write.replaces) {
    return { type: "allowed", warnings: [] };
  }
  if (!injector) return { type: "refused", message: NO_INJECTOR };
  const outcome = injectPod(injector, write.object, { namespace, path });
  switch (outcome.type) {
    case "injected": {
      const warnings = shortList([...(isLeftOut ? [LEFT_OUT] : []), ...outcome.warnings]);
      return { type: "changed", object: outcome.resource, warnings };
    }
    case "skipped":
      return { type: "allowed", warnings: [] };
    case "refused":
      return { type: "refused", message: printable(outcome.message) };
  }
}
