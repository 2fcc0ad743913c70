import type { PathMatch, PathRewrite } from "../../model/route.ts";
import { literal } from "./authorization/patterns.ts";

const byRegex = (regex: string, substitution: string) => ({ regexRewrite: { pattern: { regex }, substitution } });

/** Envoy swaps text for text, which would double or lose the slash where either side is the root. */
function replaceSegments(value: string, matched: PathMatch | undefined) {
  const prefix = matched?.type === "segments" ? matched.value : "";
  const replacement = value.endsWith("/") ? value.slice(0, -1) : value;
  if (replacement === "") return byRegex(`^${literal(prefix)}(/?)(.*)`, String.raw`/\2`);
  return { prefixRewrite: matched?.type === "prefix" || !matched ? `${replacement}/` : replacement };
}

/** A forwarding action and a redirect have these fields in common. */
export function rewriteFields(rewrite: PathRewrite | undefined, matched: PathMatch | undefined) {
  switch (rewrite?.type) {
    case undefined:
      return {};
    case "prefix":
      return { prefixRewrite: rewrite.value };
    case "segments":
      return replaceSegments(rewrite.value, matched);
    case "whole":
      return byRegex("/.*", rewrite.value.replaceAll("\\", "\\\\"));
    case "regex":
      return byRegex(rewrite.pattern, rewrite.substitution);
  }
}
