/** What is worth telling whoever creates a pod, though it is no reason to refuse it. */
import { quote } from "../../ingest/problem.ts";
import type { Pod } from "../../model/pod.ts";
import type { PodPlan } from "./addition.ts";
import { INIT, VALIDATION } from "./capture.ts";
import { BOOTSTRAP_WRITER } from "./grpc.ts";
import { fieldOf } from "../objects.ts";
import { find } from "./overrides.ts";
import { controlPlaneAddress } from "./proxy-config.ts";

function sharedUsers(plan: PodPlan, { spec }: Pod): string[] {
  const args = (find(spec, INIT) ?? find(spec, VALIDATION))?.args;
  const spared = args && Number(args[args.indexOf("-u") + 1]);
  const podUser = fieldOf(spec.securityContext, "runAsUser");
  return plan.applications
    .filter(({ securityContext }) => spared !== undefined && (securityContext?.runAsUser ?? podUser) === spared)
    .map(
      ({ name }) =>
        `the container ${quote(name)} runs as the proxy's user ${spared}, so what it sends bypasses the proxy`,
    );
}

export function cautionsOf(plan: PodPlan, injected: Pod): string[] {
  const { settings } = plan.injector;
  const { spec } = injected;
  const address = plan.config.discoveryAddress ?? "";
  const anotherRevision =
    /^istiod[\w-]*\.[\w-]+\.svc:15012$/.test(address) && address !== controlPlaneAddress(settings);
  return [
    ...sharedUsers(plan, injected),
    anotherRevision &&
      `discoveryAddress is ${address}, so the proxy is not configured by the revision ${settings.revision}`,
    spec.dnsPolicy === "Default" && "with the dnsPolicy Default, the proxy may not find its control plane",
    spec.containers?.length === 0 &&
      'the pod has no container but the proxy; a gateway needs the annotation inject.istio.io/templates: "gateway"',
    find(spec, BOOTSTRAP_WRITER) &&
      "grpc-simple needs the plaintext port 15010, which Luff's Service does not offer; grpc-agent does not",
  ].filter((caution) => typeof caution === "string");
}
