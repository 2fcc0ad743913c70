import type { Path } from "../../ingest/document.ts";
import { readPodToInject, readWishes } from "../../ingest/injection/pod.ts";
import { isError, type Problem } from "../../ingest/problem.ts";
import type { StockTemplate } from "../../model/injection.ts";
import type { Owner, Pod } from "../../model/pod.ts";
import type { PodPlan } from "./addition.ts";
import { assembled } from "./assembly.ts";
import { cautionsOf } from "./cautions.ts";
import { templatesOf, whySkipped } from "./decision.ts";
import { gateway } from "./gateway.ts";
import { grpcAgent, grpcSimple } from "./grpc.ts";
import { type Injector, problemText, type Refused, refused } from "./injector.ts";
import { strategicMerge } from "./merge.ts";
import { allOf, provenanceOf } from "./overrides.ts";
import { planOf, variablesInPath, withoutAssignedIds } from "./plan.ts";
import { sidecar } from "./sidecar.ts";

export type Injection<T = Pod> =
  | { readonly type: "injected"; readonly resource: T; readonly warnings: readonly string[] }
  | { readonly type: "skipped"; readonly reason: string }
  | Refused;

export interface InjectionRequest {
  /** For a pod that names none. */
  readonly namespace: string;
  /** The path at which the webhook was called. */
  readonly path?: string;
}

/** For a pod that is a workload's template: the workload, and where in it the template lies. */
export interface Within {
  readonly workload?: Owner;
  readonly root: Path;
}

function additionOf(common: PodPlan, template: StockTemplate): Pod {
  const plan = { ...common, habits: template };
  if (template.variant === "sidecar") return sidecar(plan);
  if (template.variant === "gateway") return gateway(plan);
  return template.variant === "grpc-agent" ? grpcAgent(plan) : grpcSimple(plan);
}

/** The pod with its proxy. The argument is not changed, and the fields that Luff does not know are kept. */
export function injectPod(
  injector: Injector,
  value: unknown,
  request: InjectionRequest,
  { workload, root }: Within = { root: [] },
): Injection {
  const { config } = injector;
  const problems: Problem[] = [];
  const pod = readPodToInject(value, root, problems);
  if (!pod) return refused(problems);
  const namespace = pod.metadata?.namespace || request.namespace;
  const metadataPath = [...root, "metadata"];
  const reason = whySkipped(config, pod, namespace, metadataPath, problems);
  if (reason) return { type: "skipped", reason };

  const annotations = pod.metadata?.annotations ?? {};
  const annotationsPath = [...metadataPath, "annotations"];
  const templates = templatesOf(config, annotations, metadataPath, problems);
  const wishes = readWishes(annotations, config.values.global.proxy.tracer === "datadog", annotationsPath, problems);
  if (problems.some(isError)) return refused(problems);

  const { earlier, own } = provenanceOf(pod, wishes.overrides);
  const provenance = {
    earlier,
    own: { containers: allOf(own).map((each) => withoutAssignedIds(injector, pod, each)) },
  };
  const plan = planOf(injector, pod, { namespace, workload, wishes, provenance });
  const addition = templates.map((template) => additionOf(plan, template)).reduce((a, b) => strategicMerge(a, b));
  const fromPath = variablesInPath(request.path);
  const resource = assembled(pod, addition, { plan, provenance, fromPath, root: annotationsPath, problems });
  if (problems.some(isError)) return refused(problems);
  return { type: "injected", resource, warnings: [...problems.map(problemText), ...cautionsOf(plan, resource)] };
}
