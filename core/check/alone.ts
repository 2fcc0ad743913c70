/** What `check` says of a resource whatever else the mesh holds, at a cost that follows the resource's size. */
import type { Facts } from "../model/facts.ts";
import type { Notes } from "../model/notes.ts";
import type { Diagnostic, Finding } from "../model/origin.ts";
import type { HttpMatch, RouteSet } from "../model/route.ts";
import { catchesAll } from "../resolve/routing.ts";
import { namesCode } from "./codes.ts";
import { takesCallers } from "./shadows.ts";
import { warning } from "./survey.ts";

const takesAll = (match: HttpMatch) => !match.gateways && catchesAll({ match }) && takesCallers(match, {}, []);

/** Other shadows take automata to find, which a server cannot spend on whoever asks. */
function afterCatchAll({ http, merges }: RouteSet): Finding[] {
  const taker = merges ? undefined : http.find(({ matches }) => matches.some(takesAll));
  const message = `never applies: ${taker?.origin.field} takes all its traffic first`;
  return taker
    ? http.slice(http.indexOf(taker) + 1).map(({ origin }) => warning("shadowed-route", origin, message))
    : [];
}

/** With those of `read`, and without those that the resource's annotation suppresses. */
export function warningsAlone(read: readonly Diagnostic[], facts: Facts, notes: Notes = {}): Diagnostic[] {
  const findings = [...(facts.routeSets ?? []).flatMap(afterCatchAll), ...(notes.remarks ?? [])];
  return [...read, ...findings.map(({ origin, ...rest }) => ({ ...rest, source: origin }))].filter(
    ({ severity, code }) => severity === "warning" && !notes.suppressed?.some((name) => namesCode(name, code)),
  );
}
