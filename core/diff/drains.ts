import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { digest } from "../base/digest.ts";
import { sortedSet } from "../base/order.ts";
import { FilterChainSchema, ListenerSchema } from "../gen/envoy/config/listener/v3/listener_pb.ts";
import type { Resource } from "../model/resource.ts";
import { type Field, fieldsOf } from "../render/envoy/patches/wire.ts";
import type { Drain } from "./types.ts";

const contentOf = ({ bytes }: Field) => digest(bytes);

function piecesOf({ parts }: Resource) {
  const { filterChains, defaultFilterChain, filterChainMatcher } = ListenerSchema.field;
  const fields = fieldsOf(concatBytes(...parts));
  const isChain = ({ number }: Field) => number === filterChains.number || number === defaultFilterChain.number;
  const rest = fields.filter((field) => !isChain(field) && field.number !== filterChainMatcher.number);
  return {
    chains: fields.filter(isChain),
    hasListedChain: fields.some(({ number }) => number === filterChains.number),
    rest: sortedSet(rest.map(contentOf)).join(),
  };
}

function nameOf({ number, value }: Field): string {
  if (number === ListenerSchema.field.defaultFilterChain.number) return "default";
  const { name, filterChainMatch: match } = fromBinary(FilterChainSchema, value);
  const ranges = match?.prefixRanges.map(({ addressPrefix }) => addressPrefix) ?? [];
  return name || [...(match?.serverNames ?? []), ...ranges].join(",") || "unnamed";
}

/**
 * Envoy updates a listener in place if only its filter chains and their matcher differ, and then drains just the chains
 * that are not in the new one unchanged. It does that for no listener whose only chain is the default.
 */
export function drainOf(before: Resource | undefined, after: Resource | undefined): Drain | undefined {
  if (!before) return undefined;
  const listener = before.name;
  if (!after) return { listener, reason: "removed" };
  const [old, next] = [piecesOf(before), piecesOf(after)];
  if (old.rest !== next.rest || !next.hasListedChain) return { listener, reason: "replaced" };
  const kept = new Set(next.chains.map(contentOf));
  const chains = sortedSet(old.chains.filter((chain) => !kept.has(contentOf(chain))).map(nameOf));
  return chains.length > 0 ? { listener, reason: "chains", chains } : undefined;
}
