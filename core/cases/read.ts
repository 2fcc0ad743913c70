import { compact, isRecord } from "../base/records.ts";
import { type MeshRequest, VERDICTS } from "../explain/types.ts";
import type { Document } from "../ingest/document.ts";
import { diagnose } from "../ingest/locate.ts";
import { errorAt, isError, type Problem } from "../ingest/problem.ts";
import { check } from "../ingest/schema/check.ts";
import { anything, flag, integer, oneOf, percent, portNumber, text, textThatIs } from "../ingest/schema/scalars.ts";
import { fields, listOf, mapOf, type Output, required } from "../ingest/schema/structure.ts";
import { lineOf } from "../ingest/text/outline.ts";
import { parseManifests } from "../ingest/text/parse.ts";
import { type Diagnostic, NO_RESOURCE } from "../model/origin.ts";
import { asWritten, emptyFields, inLongForm } from "./short-forms.ts";
import type { Case } from "./types.ts";
import { describeRequest, particularsOf } from "./words.ts";

export interface ParsedCases {
  /** Empty if there is any diagnostic. */
  readonly cases: Case[];
  /** All are errors. */
  readonly diagnostics: Diagnostic[];
}

/** Lists multiply, so a short file could stand for more than a run can hold. */
const MAX_CASES = 100_000;

function fileSchema() {
  const texts = listOf(text, { min: 1 });
  const verdict = oneOf(...VERDICTS);
  const request = {
    from: texts,
    via: text,
    method: texts,
    headers: mapOf(text, texts),
    claims: mapOf(text, anything),
    address: text,
    sourceAddress: text,
    serviceAccount: text,
  };
  const expectation = fields({
    verdict: listOf(verdict, { min: 1 }),
    status: integer(100, 599),
    location: text,
    mtls: flag,
    destinations: listOf(fields({ host: text, port: portNumber, subset: text, weight: percent, mtls: flag, verdict })),
    by: textThatIs("KIND/NAME or KIND/NAMESPACE/NAME", (value) => /^[\w.]+(?:\/[^/\s]+){1,2}$/.test(value)),
  });
  const written = fields({ name: text, ...request, url: required(texts), expect: required(expectation) });
  return fields({ defaults: fields(request), cases: required(listOf(written, { min: 1 })) });
}

type File = Output<ReturnType<typeof fileSchema>>;
type Written = File["cases"][number];

const lowered = (headers: Written["headers"] = {}) =>
  Object.entries(headers).map(
    ([name, values]) => [name.toLowerCase(), values.length > 1 ? values : values[0]!] as const,
  );

/** One request for each caller, method and URL. */
function requestsOf(written: Written, defaults: File["defaults"]): MeshRequest[] {
  const { via, claims, address, sourceAddress, serviceAccount, url: urls, method: methods } = written;
  const headers = [...lowered(defaults?.headers), ...lowered(written.headers)];
  const shared = { via, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined, claims };
  return (written.from ?? ["outside"]).flatMap((from) =>
    (methods ?? [undefined]).flatMap((method) =>
      urls.map((url) => compact({ from, url, method, ...shared, address, sourceAddress, serviceAccount })),
    ),
  );
}

function nameOf({ name }: Written, request: MeshRequest, isOnly: boolean): string {
  if (name) return isOnly ? name : `${name}: ${describeRequest(request)}`;
  return [describeRequest(request), ...particularsOf(request)].join(", ");
}

const sizeOf = ({ from, method, url }: Written): number => (from?.length ?? 1) * (method?.length ?? 1) * url.length;

function casesOf({ value, file, passage }: Document, problems: Problem[]): Case[] {
  if (!isRecord(value) || "kind" in value) {
    const what = isRecord(value)
      ? "is a manifest, not a file of cases"
      : 'must be a mapping, with the list under "cases"';
    problems.push(errorAt([], what));
    return [];
  }
  const { defaults, cases = [] } = check(fileSchema(), inLongForm(value), problems) ?? {};
  if (cases.length > 0) problems.push(...emptyFields(value));
  const merged = cases.map((written): Written => ({
    ...defaults,
    ...(written.via && { from: undefined }),
    ...written,
  }));
  const size = merged.reduce((sum, written) => sum + sizeOf(written), 0);
  if (size > MAX_CASES)
    problems.push(errorAt(["cases"], `stands for ${size} requests; the limit is ${MAX_CASES}`, "limit"));
  if (problems.some(isError)) return [];
  return merged.flatMap((written, index) => {
    if (!written.from && !written.via)
      problems.push(errorAt(["cases", index, "from"], "is required, here or in defaults"));
    const line = passage && lineOf(passage, ["cases", index]);
    return requestsOf(written, defaults).map((request) => {
      const name = nameOf(written, request, sizeOf(written) === 1);
      return compact({ name, request, expect: written.expect, file, line });
    });
  });
}

/** For one file that `parseManifests` has read. */
export function casesIn(
  parsed: { readonly documents: readonly Document[]; readonly diagnostics: readonly Diagnostic[] },
  file?: string,
): ParsedCases {
  // A repeated key would drop a case or an expectation without a word.
  const diagnostics = parsed.diagnostics.map((each): Diagnostic =>
    each.code === "duplicate-key" ? { ...each, severity: "error", message: "this key is repeated" } : each,
  );
  const cases = parsed.documents.flatMap((document) => {
    const problems: Problem[] = [];
    const found = casesOf(document, problems);
    for (const problem of problems) {
      diagnostics.push(diagnose(document, NO_RESOURCE, { ...problem, path: asWritten(problem.path, document.value) }));
    }
    return found;
  });
  if (cases.length + diagnostics.length === 0) {
    diagnostics.push({
      severity: "error",
      code: "invalid",
      message: "holds no case",
      source: { ...NO_RESOURCE, file },
    });
  }
  return { cases: diagnostics.length > 0 ? [] : cases, diagnostics };
}

/** Reads the text of a file of cases. */
export const parseCases = (text: string, { file }: { readonly file?: string } = {}): ParsedCases =>
  casesIn(parseManifests(text, { file }), file);
