import { type MeshRequest, printable } from "../../../core/index.ts";
import { Failure } from "../failure.ts";
import { answersTo } from "./answers.ts";
import { explanationLines } from "./explain-text.ts";
import { printLines, terminalWidth } from "./paint.ts";
import type { SourceFlags } from "./source-options.ts";
import { printJson } from "./terminal.ts";

export interface ExplainFlags extends SourceFlags, Partial<Omit<MeshRequest, "url" | "headers">> {
  readonly header?: readonly (readonly [name: string, value: string])[];
  readonly output: "text" | "json";
}

function requestOf(url: string, flags: ExplainFlags): MeshRequest {
  const { from = "outside", via, method, header = [], claims, address, sourceAddress, serviceAccount } = flags;
  const headers = new Map<string, string[]>();
  for (const [name, value] of header) headers.set(name, [...(headers.get(name) ?? []), value]);
  const request = { from, via, url, method, claims, address, sourceAddress, serviceAccount };
  return headers.size > 0 ? { ...request, headers: Object.fromEntries(headers) } : request;
}

export async function explain(url: string, flags: ExplainFlags): Promise<void> {
  const request = requestOf(url, flags);
  const { explanation, error } = (await answersTo([request], flags))[0]!;
  if (!explanation) throw new Failure(printable(error));
  if (flags.output === "json") printJson(explanation);
  else printLines(explanationLines(request, explanation, terminalWidth()));
}
