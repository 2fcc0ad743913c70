import type { MetadataMatcher } from "../../gen/envoy/type/matcher/v3/matcher_pb.ts";
import { matchesMetadata, metadataValue } from "../matchers.ts";
import type { Facts } from "../rules/wording.ts";
import { undecided } from "./authors.ts";
import { type Effect, ending, type Station } from "./filter.ts";
import { describeRule } from "./rbac-sources.ts";

/** What an authorizer would answer cannot be known, but whether it is asked can. */
export function extAuthz(station: Station, when: MetadataMatcher | undefined, facts: Facts): Effect<never> {
  const { metadata } = facts;
  if (when && !matchesMetadata(when, metadata)) return {};
  const mark = when && metadataValue(metadata, [when.filter, ...when.path.map(({ key = "" }) => key)]);
  const { provider, what, ...where } = describeRule(station, typeof mark === "string" ? mark : "", facts);
  return ending(
    { verdict: "unknown" },
    provider === undefined
      ? undecided(station, station.name, "it asks an external authorizer")
      : { stage: "authorization", decision: `the external authorizer ${provider} decides, by ${what}`, ...where },
  );
}
