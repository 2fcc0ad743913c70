/** How a delegate's route and the route that delegates to it become one. */
import { compareText, uniqueBy } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import type { ClaimMatch, Delegation, Forward, HttpMatch, HttpRoute, NamedMatch, PathMatch } from "../model/route.ts";

/** Two regular expressions cannot be compared, so one is within nothing, and has nothing within it. */
function isWithin(inner: PathMatch | undefined, outer: PathMatch | undefined): boolean {
  if (!inner || !outer || inner.type === "regex") return false;
  if (outer.type === "prefix") return inner.value.startsWith(outer.value);
  return outer.type === "exact" && inner.type === "exact" && inner.value === outer.value;
}

type Condition = NamedMatch | ClaimMatch;
const subject = (it: Condition) => ("name" in it ? it.name : JSON.stringify([it.inverted, it.path]));
const CONDITIONS = ["headers", "withoutHeaders", "query", "claims"] as const;

const areWithin = (inner: readonly Condition[] = [], outer: readonly Condition[] = []) =>
  inner.every((own) => outer.every((other) => subject(own) !== subject(other) || isWithin(own.match, other.match)));

function fits(inner: HttpMatch, outer: HttpMatch): boolean {
  const { sourceLabels = {}, sourceNamespace = inner.sourceNamespace, gateways } = outer;
  return (
    (!inner.path || !outer.path || isWithin(inner.path, outer.path)) &&
    CONDITIONS.every((kind) => areWithin(inner[kind], outer[kind])) &&
    inner.ignorePathCase === outer.ignorePathCase &&
    (!inner.port || !outer.port || inner.port === outer.port) &&
    // Alone of the conditions, istiod wants this one repeated.
    inner.sourceNamespace === sourceNamespace &&
    Object.entries(sourceLabels).every(([key, value]) => ({ [key]: value, ...inner.sourceLabels })[key] === value) &&
    (inner.gateways ?? []).every((gateway) => gateways?.includes(gateway) ?? true)
  );
}

const both = <T extends Condition>(inner: readonly T[] = [], outer: readonly T[] = []): T[] =>
  uniqueBy([...inner, ...outer], subject).toSorted((a, b) => compareText(subject(a), subject(b)));

const joinedName = (outer?: string, inner?: string) => (outer && inner ? `${outer}-${inner}` : (inner ?? outer));

const narrowed = (inner: HttpMatch, outer: HttpMatch): HttpMatch => ({
  ...outer,
  ...compact(inner),
  name: joinedName(outer.name, inner.name),
  headers: both(inner.headers, outer.headers),
  withoutHeaders: both(inner.withoutHeaders, outer.withoutHeaders),
  query: both(inner.query, outer.query),
  claims: nonEmpty(both(inner.claims, outer.claims)),
  sourceLabels: nonEmpty({ ...outer.sourceLabels, ...inner.sourceLabels }),
});

const isUnconditional = ({ matches }: HttpRoute) => matches[0]!.ignorePathCase === undefined;

/** Each of the delegate's matches must fit one of the root's. */
function matchesOf(root: Delegation, route: HttpRoute): readonly HttpMatch[] | undefined {
  if (isUnconditional(root)) return route.matches;
  if (isUnconditional(route)) return root.matches;
  const each = route.matches.map((inner) =>
    root.matches.filter((outer) => fits(inner, outer)).map((outer) => narrowed(inner, outer)),
  );
  return each.every((matches) => matches.length > 0) ? each.flat() : undefined;
}

function forwardOf(root: Forward, own: Forward): Forward {
  const { rewritePath, rewriteAuthority } = own.rewritePath || own.rewriteAuthority ? own : root;
  return { ...root, ...compact(own), rewritePath, rewriteAuthority, mirrors: nonEmpty(own.mirrors) ?? root.mirrors };
}

/** Undefined where the route asks for requests that the root does not hand over. */
export function delegated(root: Delegation, route: HttpRoute): HttpRoute | undefined {
  const matches = matchesOf(root, route);
  const { origin, action, headers = root.headers, fault = root.fault, cors = root.cors } = route;
  const name = joinedName(root.name, route.name);
  const inherited = action.type === "forward" ? forwardOf(root.action, action) : action;
  return matches && { origin, name, matches, action: inherited, headers, fault, cors };
}
