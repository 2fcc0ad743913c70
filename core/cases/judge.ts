import { type Answer, answer } from "../explain/answer.ts";
import type { Arrival, Explainer, Explanation } from "../explain/types.ts";
import type { Source } from "../model/origin.ts";
import type { Case, CaseResult, Expectation, ExpectedArrival } from "./types.ts";
import { describeTarget, percentage } from "./words.ts";

const differs = (what: string, expected: string | number, actual: string | number | undefined): string =>
  `${what}: expected ${expected}, got ${actual ?? "none"}`;

const encryption = (mtls: boolean): string => (mtls ? "mutual TLS" : "no mutual TLS");

/** A short name means what it means to the caller's DNS, so that it never fits a namesake in another namespace. */
function namesHost(name: string, host: string, from: string): boolean {
  const wanted = name.toLowerCase();
  const service = wanted.includes(".") ? wanted.replace(/\.svc$/, "") : `${wanted}.${from.split("/")[0]}`;
  return host === wanted || host.startsWith(`${service}.svc.`);
}

/** A third may be written as 33 or as 33.3. */
const isAbout = (actual: number, expected: number): boolean =>
  Math.abs(actual - expected) < (Number.isInteger(expected) && expected % 100 !== 0 ? 0.5 : 0.05);

function destinationFailures(expected: readonly ExpectedArrival[], actual: readonly Arrival[], from: string): string[] {
  const fits = ({ host, port, subset }: ExpectedArrival, arrival: Arrival): boolean =>
    (host === undefined || namesHost(host, arrival.host, from)) &&
    (port === undefined || port === arrival.port) &&
    (subset === undefined || subset === (arrival.subset ?? ""));
  const strays = actual.filter((arrival) => !expected.some((each) => fits(each, arrival)));
  const unmet = expected.flatMap((each) => {
    const fitting = actual.filter((arrival) => fits(each, arrival));
    const weight = fitting.reduce((sum, arrival) => sum + arrival.weight, 0);
    const target = describeTarget(each);
    if (fitting.length === 0) return each.weight === 0 ? [] : [`nothing goes to ${target}`];
    return [
      ...(each.weight === undefined || isAbout(weight, each.weight)
        ? []
        : [differs(target, percentage(each.weight), percentage(weight))]),
      ...arrivalFailures(each, fitting),
    ];
  });
  return [
    ...unmet,
    ...strays.map((stray) => `${percentage(stray.weight)} goes to ${describeTarget(stray)}, which is not expected`),
  ];
}

const arrivalFailures = ({ mtls, verdict }: ExpectedArrival, arrivals: readonly Arrival[]): string[] =>
  arrivals.flatMap((arrival) => [
    ...(mtls === undefined || mtls === arrival.mtls
      ? []
      : [differs(describeTarget(arrival), encryption(mtls), encryption(arrival.mtls))]),
    ...(verdict === undefined || verdict === arrival.verdict
      ? []
      : [differs(describeTarget(arrival), verdict, arrival.verdict)]),
  ]);

/** The kind may be in any case, and Gateway API's Gateway may go without its group. */
function namesResource(name: string, { kind, namespace, name: own }: Source): boolean {
  const [wantedKind = "", ...rest] = name.toLowerCase().split("/");
  const isKind = [kind, kind.split(".")[0]!].some((each) => each.toLowerCase() === wantedKind);
  return isKind && [own, `${namespace}/${own}`].includes(rest.join("/"));
}

function failuresOf(expect: Expectation, explanation: Explanation, from: string): string[] {
  const { status, location, mtls, destinations, by } = expect;
  const verdicts = expect.verdict ?? (status === undefined && location === undefined ? ["allowed"] : undefined);
  const failures: string[] = [];
  if (verdicts && !verdicts.includes(explanation.verdict)) {
    failures.push(differs("verdict", verdicts.join(" or "), explanation.verdict));
  }
  if (status !== undefined && status !== explanation.status)
    failures.push(differs("status", status, explanation.status));
  if (location !== undefined && location !== explanation.location) {
    failures.push(differs("location", location, explanation.location));
  }
  if (destinations) failures.push(...destinationFailures(destinations, explanation.destinations, from));
  failures.push(...arrivalFailures({ mtls }, explanation.destinations));
  if (by !== undefined && !explanation.steps.some(({ source }) => source && namesResource(by, source))) {
    failures.push(`${by} decides no step`);
  }
  return failures;
}

export function judgeCase(each: Case, { explanation, error }: Answer): CaseResult {
  if (!explanation) return { ...each, outcome: "error", failures: [error] };
  const failures = failuresOf(each.expect, explanation, each.request.from);
  return { ...each, outcome: failures.length > 0 ? "failed" : "passed", failures, explanation };
}

/** Explains each case's request, and compares. */
export function runCases(plane: { explainer(): Explainer }, cases: Iterable<Case>): CaseResult[] {
  const explainer = plane.explainer();
  try {
    return Array.from(cases, (each) => judgeCase(each, answer(explainer, each.request)));
  } finally {
    explainer.close();
  }
}
