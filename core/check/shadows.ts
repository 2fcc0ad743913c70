/** Which earlier matches take all that a later one asks for. Where that is not proved, none does. */
import { dequal } from "dequal";
import { matches } from "../base/labels.ts";
import { testsOfMatch } from "../examples/clauses.ts";
import type { ExampleRequest, Exemplar } from "../examples/requests.ts";
import type { CallerMatch, HttpMatch, NamedMatch, StreamMatch } from "../model/route.ts";

export interface Placed<Match> {
  readonly match: Match;
  /** Those of its route set, which stand for a match that names none. */
  readonly gateways: readonly string[];
}

export function takesCallers(outer: CallerMatch, inner: CallerMatch, gateways: readonly string[]): boolean {
  return (
    (outer.port === undefined || outer.port === inner.port) &&
    (outer.sourceNamespace === undefined || outer.sourceNamespace === inner.sourceNamespace) &&
    matches(outer.sourceLabels ?? {}, inner.sourceLabels ?? {}) &&
    (!outer.gateways || (inner.gateways ?? gateways).every((gateway) => outer.gateways!.includes(gateway)))
  );
}

/** As in istiod, an HTTP match that lists gateways is decided by them alone. */
const decided = (match: HttpMatch): CallerMatch =>
  match.gateways ? { port: match.port, gateways: match.gateways } : match;

/** Text that every path of a match starts with, in lower case. */
function stemOf({ path }: HttpMatch): string {
  if (path?.type !== "regex") return (path?.value || "/").toLowerCase();
  const [, literal = "", quantifier] = path.value.includes("|") ? [] : /^\^?([\w/-]*)([?*{]?)/.exec(path.value)!;
  return (quantifier ? literal.slice(0, -1) : literal).toLowerCase() || "/";
}

const exactOf = (kind: string, all: readonly NamedMatch[]) =>
  all.flatMap(({ name, match }) => (match?.type === "exact" ? JSON.stringify([kind, name, match.value]) : []));

/** What a match insists on to the letter. An earlier one that insists on anything else leaves it some request. */
const literalsOf = ({ headers, query, claims = [], sourceLabels, gateways }: HttpMatch): string[] => [
  ...exactOf("query", query),
  ...exactOf("header", headers).toReversed(),
  ...exactOf(
    "claim",
    claims.flatMap(({ path, match, inverted }) => (inverted ? [] : { name: path.join("\n"), match })),
  ),
  ...Object.entries((!gateways && sourceLabels) || {}).map((pair) => JSON.stringify(pair)),
];

/** Comparing automata is costly, so a match is held against this many of those before it at most. */
const MOST_RIVALS = 16;
/** And this many are looked at to find them. */
const MOST_LOOKS = 256;

export interface Shadow<Entry> {
  /** Never empty. The first takes the example. */
  readonly takers: readonly Entry[];
  readonly example: ExampleRequest;
}

/** The matches that Envoy has tried so far, filed so that the few which could hide the next are found at once. */
export class Tried<Entry extends Placed<HttpMatch>> {
  readonly #all: Entry[] = [];
  readonly #byKey = new Map<string, number[]>();
  readonly #stemLengths = new Set<number>();
  readonly #exemplar: Exemplar;

  constructor(exemplar: Exemplar) {
    this.#exemplar = exemplar;
  }

  add(entry: Entry): void {
    const stem = stemOf(entry.match);
    const key = `${literalsOf(entry.match)[0] ?? ""} ${stem}`;
    const index = this.#all.push(entry) - 1;
    if (!this.#byKey.get(key)?.push(index)) this.#byKey.set(key, [index]);
    this.#stemLengths.add(stem.length);
  }

  #rivalsOf({ match, gateways }: Entry): Entry[] {
    const [stem, literals] = [stemOf(match), literalsOf(match)];
    const stems = [...this.#stemLengths].flatMap((length) => (length <= stem.length ? stem.slice(0, length) : []));
    const filed = ["", ...literals].flatMap((literal) =>
      stems.flatMap((start) => this.#byKey.get(`${literal} ${start}`)?.slice(0, MOST_LOOKS) ?? []),
    );
    // Several narrow matches may together take all of a regular expression.
    const isFew = match.path?.type === "regex" && this.#all.length <= MOST_RIVALS;
    const near = isFew ? this.#all : filed.toSorted((a, b) => a - b).map((index) => this.#all[index]!);
    // A request need not have a header that its match does not ask for.
    const asked = new Set(match.headers.map(({ name }) => name));
    const isEvaded = ({ headers }: HttpMatch) => headers.some(({ name }) => !name.startsWith(":") && !asked.has(name));
    const testsAbsence = near.some((it) => it.match.withoutHeaders.length > 0);
    return near
      .filter((it) => testsAbsence || !isEvaded(it.match))
      .filter((it) => takesCallers(decided(it.match), decided(match), gateways))
      .filter((it) => literalsOf(it.match).every((literal) => literals.includes(literal)))
      .filter((it) => it.match.path?.type !== "exact" || match.path?.type === "exact" || match.path?.type === "regex");
  }

  shadowOf(entry: Entry): Shadow<Entry> | undefined {
    const near = this.#rivalsOf(entry);
    if (near.length === 0) return undefined;
    const own = testsOfMatch(entry.match);
    // Examples are printable ASCII, so they prove nothing of a pattern that names other characters.
    if (own.some(({ pattern }) => /[^ -~]|\\[xpP]/.test(pattern))) return undefined;
    const rivals = near.slice(0, MOST_RIVALS);
    const clauses = [...rivals.map(({ match }) => [...own, ...testsOfMatch(match)]), own];
    const { requests, complete } = this.#exemplar.requestsTelling(clauses.map((tests) => ({ tests, list: "routes" })));
    const met = requests.filter(({ meets }) => meets.length > 0);
    if (!complete || !met[0] || met.some(({ meets }) => meets[0] === rivals.length)) return undefined;
    return { takers: [...new Set(met.map(({ meets }) => rivals[meets[0]!]!))], example: met[0].request };
  }
}

const isAmong = <T>(inner: readonly T[], outer: readonly T[]) =>
  (outer.length === 0) === (inner.length === 0) && inner.every((own) => outer.some((it) => dequal(it, own)));

/** Envoy picks a connection's chain by the closest match and not by order, so a wider name or subnet takes nothing. */
export const takesConnections = (outer: StreamMatch, { match, gateways }: Placed<StreamMatch>): boolean =>
  takesCallers(outer, match, gateways) &&
  isAmong(match.subnets, outer.subnets) &&
  isAmong(match.serverNames, outer.serverNames);
