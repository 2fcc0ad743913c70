import { type Document, injectManifest, writeYaml } from "../../../core/index.ts";
import { Failure } from "../failure.ts";
import { type InjectorInputs, injectorOf, readDocuments, report } from "./inject-settings.ts";
import { progress } from "./progress.ts";
import { printJson } from "./terminal.ts";

export interface InjectFlags extends InjectorInputs {
  readonly output: "yaml" | "json";
}

/** A whole YAML document keeps its comments. JSON does not, since kubectl would take the rest of the stream for JSON. */
function textOf({ value, passage, within }: Document): string {
  if (!passage || within || passage.text.trimStart().startsWith("{")) return writeYaml(value);
  return passage.text.replace(/^(?:[ \t]*\r?\n)+/, "").replace(/(?<!\n)$/, "\n");
}

/** Prints all or nothing, so that a refusal leaves kubectl with no pod that lacks its sidecar. */
export async function inject(flags: InjectFlags): Promise<void> {
  const documents = await readDocuments({ paths: flags.filename ?? [], namespace: flags.namespace });
  // A step before it in a pipeline has failed.
  if (documents.length === 0) throw new Failure("the inputs are empty");
  const injector = await injectorOf(flags, documents);
  const results = documents.map((document) => injectManifest(injector, document));
  report(results.flatMap(({ diagnostics }) => diagnostics));
  progress.clear();
  const items = results.map(({ document }) => document);
  if (flags.output === "yaml") process.stdout.write(items.map(textOf).join("---\n"));
  else if (items.length === 1) printJson(items[0]?.value);
  else printJson({ apiVersion: "v1", kind: "List", items: items.map(({ value }) => value) });
}
