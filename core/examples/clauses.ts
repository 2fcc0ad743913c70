import { RE2JS } from "re2js";
import type { Condition, PathTemplate, Pattern } from "../model/authorization.ts";
import type { HttpMatch, NamedMatch, PathMatch } from "../model/route.ts";

/** A part of a request. The method and the host are the headers `:method` and `:authority`. A claim is its path, as JSON. */
export type Attribute = "path" | `header ${string}` | `query ${string}` | `claim ${string}`;

/** Holds if the whole attribute matches an RE2 pattern. If negated, if it does not. */
export interface Test {
  readonly attribute: Attribute;
  readonly pattern: string;
  readonly negated?: boolean;
  /** Otherwise an attribute that is absent matches no pattern. */
  readonly absentIsEmpty?: boolean;
  /** The pattern is for the text after this replacement of its start. */
  readonly rewrite?: { readonly from: string; readonly to: string };
}

export const METHOD: Attribute = "header :method";
export const AUTHORITY: Attribute = "header :authority";
export const claimAt = (path: readonly string[]): Attribute => `claim ${JSON.stringify(path)}`;

const ANY = ".*";

export function patternOf(match: PathMatch | Pattern | PathTemplate): string {
  if (match.type === "present") return ANY;
  const text = RE2JS.quote(match.value);
  switch (match.type) {
    case "regex":
      return match.value;
    case "exact":
      return text;
    case "prefix":
      return text + ANY;
    case "suffix":
      return ANY + text;
    case "segments":
      return `${text}(/.*)?`;
    case "template":
      return text.replaceAll("\\*\\*", ANY).replaceAll("\\*", "[^/]+");
  }
}

const SYNONYMS = new Map<string, Attribute>([
  [":path", "path"],
  ["host", AUTHORITY],
]);
const headerNamed = (name: string): Attribute => SYNONYMS.get(name.toLowerCase()) ?? `header ${name.toLowerCase()}`;

const named = (part: "header" | "query", { name, match }: NamedMatch): Test => ({
  attribute: part === "header" ? headerNamed(name) : `query ${name}`,
  pattern: match ? patternOf(match) : ANY,
});

/** What a route's match asks of a request, all of which must hold. What it asks of the caller is left out. */
export function testsOfMatch({ path, ignorePathCase, headers, withoutHeaders, query, claims = [] }: HttpMatch): Test[] {
  const folded = ignorePathCase && path?.type !== "regex" ? "(?i)" : "";
  return [
    ...(path ? [{ attribute: "path", pattern: folded + patternOf(path) } as const] : []),
    ...headers.map((it) => named("header", it)),
    ...withoutHeaders.map((it) => ({ ...named("header", it), negated: true, absentIsEmpty: it.match !== undefined })),
    ...query.map((it) => named("query", it)),
    ...claims.map((it) => ({
      attribute: claimAt(it.path),
      pattern: it.match ? patternOf(it.match) : ANY,
      negated: it.inverted,
    })),
  ];
}

const anyOf = (patterns: readonly (Pattern | PathTemplate)[]) => patterns.map(patternOf).join("|");

/** The ways to meet an authorization condition. Undefined for one about the connection rather than the request. */
export function waysToMeet(condition: Condition): Test[][] | undefined {
  const { negated } = condition;
  switch (condition.attribute) {
    case "path":
      return [[{ attribute: "path", pattern: anyOf(condition.anyOf), negated }]];
    case "method":
      return [[{ attribute: METHOD, pattern: anyOf(condition.anyOf), negated }]];
    case "host":
      return [[{ attribute: AUTHORITY, pattern: `(?i)${anyOf(condition.anyOf)}`, negated }]];
    case "header":
      return [[{ attribute: headerNamed(condition.name), pattern: anyOf(condition.anyOf), negated }]];
    case "claim":
      return [[{ attribute: claimAt(condition.path), pattern: anyOf(condition.anyOf), negated }]];
    case "token-principal": {
      const tokens = condition.anyOf.map(({ issuer, subject }): Test[] => [
        { attribute: claimAt(["iss"]), pattern: patternOf(issuer), negated },
        { attribute: claimAt(["sub"]), pattern: patternOf(subject), negated },
      ]);
      return negated ? everyChoice(tokens.map((tests) => tests.map((test) => [test])).slice(0, MAX_REFUSED)) : tokens;
    }
    default:
      return undefined;
  }
}

/** Each refused token principal doubles the ways to be none of them. */
export const MAX_REFUSED = 6;

/** Each way to take one item from every list, joined. */
export const everyChoice = <T>(lists: readonly (readonly (readonly T[])[])[]): T[][] =>
  lists.reduce<T[][]>((sofar, list) => sofar.flatMap((start) => list.map((item) => [...start, ...item])), [[]]);
