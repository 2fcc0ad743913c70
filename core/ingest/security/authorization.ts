import { isRecord, nonEmpty } from "../../base/records.ts";
import {
  type Action,
  type AuthorizationPolicy,
  type Condition,
  MATCH_EVERYTHING,
  MATCH_NOTHING,
  type Rule,
} from "../../model/authorization.ts";
import { refKey } from "../../model/origin.ts";
import { errorAt, nearMiss } from "../problem.ts";
import { istioResource, type Reader, reader } from "../resource.ts";
import { anything, meaning, textThatIs } from "../schema/scalars.ts";
import { fields, required, ruled } from "../schema/structure.ts";
import { MAX_DEPTH } from "../text/limits.ts";
import { attachmentFields, oneAttachment, toAttachment } from "./attachment.ts";
import { rules, toRule } from "./authorization-rules.ts";
import { at, ifValid, intendedAttachments } from "./salvage.ts";

const action = meaning<Action>({ ALLOW: "allow", DENY: "deny", AUDIT: "audit", CUSTOM: "custom" });
const provider = fields({ name: required(textThatIs("the name of an extension provider", (name) => name !== "")) });

const policy = ruled(fields({ ...attachmentFields, action, provider, rules }), oneAttachment, (spec, refuse) => {
  if (spec.action === "custom" && !spec.provider) refuse("is required with action CUSTOM", "provider");
  if (spec.action !== "custom" && spec.provider) refuse("needs action CUSTOM", "provider");
  if ((spec.action === "custom" || spec.action === "deny") && !spec.rules?.length) {
    refuse('is required, or this action never happens; the rule "{}" matches every request', "rules");
  }
});

const DRY_RUN = "istio.io/dry-run";
const saysYes = (value: unknown) => typeof value === "string" && /^(?:1|[tT]|[tT]rue|TRUE)$/.test(value);
const canDryRun = (what: Action) => what === "allow" || what === "deny";

function dryRunFault(value: string, what: Action): string | undefined {
  if (!canDryRun(what)) return "only works with action ALLOW or DENY";
  return saysYes(value) || /^(?:0|[fF]|[fF]alse|FALSE)$/.test(value) ? undefined : 'must be "true" or "false"';
}

const IDENTITY = new Set<Condition["attribute"]>([
  "principal",
  "namespace",
  "service-account",
  "trust-domain",
  "token-principal",
  "claim",
]);

const testsIdentity = ({ callers }: Rule) =>
  callers.some(({ allOf }) => allOf.some((it) => IDENTITY.has(it.attribute)));

const readPolicy = reader(istioResource(policy, anything), ({ metadata, spec }, context) => {
  const { action: what = "allow", rules: written = [], selector } = spec;
  const translated = written.map((each, index) => {
    const path = ["spec", "rules", index];
    const read = toRule(each, path, context);
    if (what === "custom" && testsIdentity(read)) {
      context.problems.push(errorAt(path, "with action CUSTOM, a rule cannot test the caller's identity or token"));
    }
    return read;
  });
  const dryRun = metadata.annotations?.[DRY_RUN];
  const fault = dryRun === undefined ? undefined : dryRunFault(dryRun, what);
  if (fault) context.problems.push(errorAt(["metadata", "annotations", DRY_RUN], fault));
  const record: AuthorizationPolicy = {
    ...context.entity,
    action: what,
    provider: spec.provider?.name,
    dryRun: saysYes(dryRun),
    ...toAttachment(spec),
    ...(selector && !nonEmpty(selector.matchLabels) && { emptySelector: selector.matchLabels ? "unlabelled" : "bare" }),
    rules: translated.length > 0 ? translated : [MATCH_NOTHING],
  };
  return { authorizationPolicies: [record] };
});

/** `status` takes unknown fields, so an action that strayed there would leave a valid ALLOW. */
export const readAuthorizationPolicy: Reader = Object.assign<Reader, object>(
  (value, reading) => {
    if (at(at(value, "status"), "action") !== undefined) {
      reading.problems.push(errorAt(["status", "action"], "unknown field; it belongs in spec", "unknown-field"));
    }
    return readPolicy(value, reading);
  },
  { schema: readPolicy.schema },
);

const FREE_KEYS = new Set(["labels", "annotations", "matchLabels"]);

/** Whether an action other than ALLOW is written anywhere but in its place, which is directly in `spec`. */
function hasStrayAction(value: unknown, spec: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return false;
  return Object.entries(value).some(([key, item]) => {
    if (FREE_KEYS.has(key) || (value === spec && key === "action")) return false;
    return nearMiss("action", [key]) ? item !== "ALLOW" : hasStrayAction(item, spec, depth + 1);
  });
}

/** An action is left out for allow, so one that may have been misspelt or forgotten is taken for deny. */
function intendedAction(spec: unknown): Action {
  if (!isRecord(spec)) return spec === undefined ? "allow" : "deny";
  if (spec.action == null) return spec.provider == null && !nearMiss("action", Object.keys(spec)) ? "allow" : "deny";
  const written = ifValid(action, spec.action) ?? "deny";
  return written === "custom" && !ifValid(provider, spec.provider) ? "deny" : written;
}

/** What stands in for an invalid policy: it allows nothing, or it denies or delegates everything. */
export const failClosed: Reader = (value, { ref }) => {
  const spec = at(value, "spec");
  const what = hasStrayAction(value, spec) ? "deny" : intendedAction(spec);
  if (what === "audit") return {};
  const records = intendedAttachments(spec).map((attachment, index): AuthorizationPolicy => ({
    id: index === 0 ? refKey(ref) : `${refKey(ref)}/${index}`,
    origin: ref,
    created: 0,
    standsIn: true,
    action: what,
    provider: what === "custom" ? ifValid(provider, at(spec, "provider"))?.name : undefined,
    dryRun: canDryRun(what) && saysYes(at(at(at(value, "metadata"), "annotations"), DRY_RUN)),
    ...attachment,
    rules: [what === "allow" ? MATCH_NOTHING : MATCH_EVERYTHING],
  }));
  return { authorizationPolicies: records };
};
