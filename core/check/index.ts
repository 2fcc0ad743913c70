/** Everything that `luff check` reports. Unlike the findings that a server watches, it is worked out afresh each time. */
import { compareText, uniqueBy } from "../base/order.ts";
import { type Diagnostic, type Finding, refKey } from "../model/origin.ts";
import { amongFiles } from "./among-files.ts";
import { attachmentFindings } from "./attachments.ts";
import { backendFindings } from "./backends.ts";
import { isInvalidity, namesCode } from "./codes.ts";
import { destinationFindings } from "./destinations.ts";
import { duplicateFindings } from "./duplicates.ts";
import { gatewayApiFindings } from "./gateway-api.ts";
import { gatewayFindings } from "./gateways.ts";
import { injectionFindings } from "./injection.ts";
import { policyFindings } from "./policies.ts";
import { credentialFindings } from "./secrets.ts";
import { selectorFindings } from "./selectors.ts";
import { serviceFindings } from "./services.ts";
import { shadowFindings } from "./shadowed-routes.ts";
import type { Survey } from "./survey.ts";
import { tlsFindings } from "./tls.ts";

const CHECKS: readonly ((survey: Survey) => readonly Finding[])[] = [
  backendFindings,
  attachmentFindings,
  shadowFindings,
  duplicateFindings,
  destinationFindings,
  gatewayFindings,
  gatewayApiFindings,
  credentialFindings,
  tlsFindings,
  selectorFindings,
  policyFindings,
  serviceFindings,
  injectionFindings,
];

/** `watched` are the findings that a server logs as well. */
export function surveyFindings(survey: Survey, watched: readonly Finding[]): Finding[] {
  const { dossiers } = survey;
  const found = [...watched.flatMap((it) => amongFiles(survey, it)), ...CHECKS.flatMap((check) => check(survey))];
  return [
    // What stands in for an invalid policy is not what its author wrote.
    ...found.filter(({ origin }) => dossiers.get(refKey(origin))?.valid !== false),
    ...[...dossiers.values()].flatMap(({ notes }) => notes?.remarks ?? []),
  ];
}

export function isSuppressed({ dossiers }: Survey, diagnostic: Diagnostic): boolean {
  const names = dossiers.get(refKey(diagnostic.source))?.notes?.suppressed ?? [];
  return !isInvalidity(diagnostic) && names.some((name) => namesCode(name, diagnostic.code));
}

const identityOf = ({ source, code, message }: Diagnostic) =>
  `${refKey(source)} ${source.field ?? ""} ${code} ${message} ${source.file} ${source.line}`;

/** Each once, by file and line, and then by resource. */
export function inReadingOrder(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const keyed = diagnostics.map((diagnostic) => ({
    diagnostic,
    source: diagnostic.source,
    key: identityOf(diagnostic),
  }));
  return uniqueBy(keyed, ({ key }) => key)
    .toSorted(
      (a, b) =>
        compareText(a.source.file ?? "", b.source.file ?? "") ||
        (a.source.line ?? 0) - (b.source.line ?? 0) ||
        compareText(a.key, b.key),
    )
    .map(({ diagnostic }) => diagnostic);
}
