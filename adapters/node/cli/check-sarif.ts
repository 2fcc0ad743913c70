/** SARIF 2.1.0, which code scanning and editors read. */
import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import {
  CODES,
  type Diagnostic,
  formatDiagnostic,
  MOVE_CODES,
  resourceText,
  type Source,
} from "../../../core/index.ts";
import { VERSION } from "../version.ts";

const LEVELS = { error: "error", warning: "warning", info: "note" } as const;

/** Relative to the working directory, which in a pipeline is the repository's root. */
function uriOf(file: string): string {
  const path = relative("", file);
  const parts = path.split(sep);
  return isAbsolute(path) || parts[0] === ".." ? pathToFileURL(file).href : parts.map(encodeURIComponent).join("/");
}

/** In a message, braces make a placeholder and `[text](target)` a link. */
const literal = (text: string): string =>
  text.replace(/[{}]/g, "$&$&").replace(/[[\]\\]/g, text.includes("](") ? "\\$&" : "$&");

function locationOf(source: Source) {
  const { file, line, kind, name } = source;
  const isFile = file !== undefined && file !== "<stdin>";
  return {
    physicalLocation: isFile ? { artifactLocation: { uri: uriOf(file) }, region: { startLine: line ?? 1 } } : undefined,
    logicalLocations: kind ? [{ name, fullyQualifiedName: resourceText(source), kind: "resource" }] : undefined,
  };
}

/** `properties` are of the whole run. */
export function toSarif(diagnostics: readonly Diagnostic[], properties?: object): object {
  const codes = [...new Set(diagnostics.map(({ code }) => code))].toSorted();
  const rules = codes.map((id) => {
    const { summary = MOVE_CODES.get(id)?.effect ?? id, istio = [] } = CODES.get(id) ?? {};
    return { id, shortDescription: { text: summary }, properties: { tags: istio } };
  });
  const results = diagnostics.map((diagnostic) => {
    const { code, severity, source } = diagnostic;
    const location = locationOf(source);
    const unplaced = location.physicalLocation ? { ...source, file: undefined } : source;
    return {
      ruleId: code,
      ruleIndex: codes.indexOf(code),
      level: LEVELS[severity],
      message: { text: literal(formatDiagnostic({ ...diagnostic, source: unplaced })) },
      locations: [location],
    };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "luff", version: VERSION, rules } }, results, properties }],
  };
}
