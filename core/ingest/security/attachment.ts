/** How a policy says where it applies: by selector, or by naming targets. */
import type { Labels } from "../../base/labels.ts";
import type { PolicyTarget } from "../../model/target.ts";
import { selectorUpTo } from "../istio/references.ts";
import { quote } from "../problem.ts";
import { oneOf, text, textThatIs } from "../schema/scalars.ts";
import { atMostOne, type Fields, fields, listOf, required, ruled } from "../schema/structure.ts";

const GROUPS: Readonly<Record<PolicyTarget["kind"], string>> = {
  Service: "core",
  ServiceEntry: "networking.istio.io",
  Gateway: "gateway.networking.k8s.io",
  GatewayClass: "gateway.networking.k8s.io",
};

const target = ruled(
  fields({
    group: text,
    kind: required(oneOf("Service", "ServiceEntry", "Gateway", "GatewayClass")),
    name: required(textThatIs("a name of 1 to 253 characters", (name) => name !== "" && name.length <= 253)),
    namespace: textThatIs("left out, since a policy targets only its own namespace", (namespace) => namespace === ""),
  }),
  ({ group, kind }, refuse) => {
    if ((group || "core") !== GROUPS[kind]) refuse(`must be ${quote(GROUPS[kind])} for a ${kind}`, "group");
  },
);

export const attachmentFields = {
  selector: fields({ matchLabels: selectorUpTo(4096) }),
  targetRef: target,
  targetRefs: listOf(target, { max: 16 }),
};
type Attached = Fields<typeof attachmentFields>;

export const oneAttachment = atMostOne<Attached>("selector", "targetRef", "targetRefs");

export function toAttachment(spec: Attached): { selector?: Labels; targets: PolicyTarget[] } {
  const targets = (spec.targetRef ? [spec.targetRef] : (spec.targetRefs ?? [])).map(({ kind, name }) => ({
    kind,
    name,
  }));
  return { selector: targets.length > 0 ? undefined : (spec.selector?.matchLabels ?? {}), targets };
}
