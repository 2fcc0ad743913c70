/** What a cluster would tell the injector, from files. */
import {
  ControlPlane,
  type Diagnostic,
  type Document,
  fieldOf,
  formatDiagnostic,
  type Injector,
  injectorConfigMapName,
  readInjectorConfigMap,
  resourceOf,
} from "../../../core/index.ts";
import { Failure, InvalidInput } from "../failure.ts";
import type { Inputs } from "../files/input.ts";
import type { InputFlags } from "./options.ts";
import { readOnce } from "./read-once.ts";
import { offlineSettingsOf } from "./sources.ts";
import { print } from "./terminal.ts";
import { type InjectorFlags, injectorOptionsOf } from "./webhook-options.ts";

export interface InjectorInputs extends InputFlags, InjectorFlags {
  readonly systemNamespace: string;
  readonly settings?: readonly string[];
  readonly values?: string;
}

/** Any other resource is printed as it is, valid or not. */
const CONSULTED = new Set(["MeshConfig", "ProxyConfig", "Namespace", "Node"]);

const nameOf = ({ value }: Document): string => String(fieldOf(fieldOf(value, "metadata"), "name"));
const isConfigMap = ({ value }: Document) => fieldOf(value, "kind") === "ConfigMap";
const isInjectors = (it: Document) => isConfigMap(it) && nameOf(it).startsWith(injectorConfigMapName("default"));
const isConsulted = (it: Document) =>
  isConfigMap(it)
    ? fieldOf(fieldOf(it.value, "data"), "mesh") !== undefined
    : CONSULTED.has(resourceOf(it)?.kind ?? "");

/** Throws if any is an error, and otherwise shows the warnings. */
export function report(diagnostics: readonly Diagnostic[]): void {
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new InvalidInput(errors.map(formatDiagnostic).join("\n"));
  print(diagnostics.map(formatDiagnostic), process.stderr);
}

export async function readDocuments(inputs: Inputs): Promise<Document[]> {
  const contents = [...(await readOnce(inputs)).values()];
  report(contents.flatMap(({ diagnostics }) => diagnostics));
  return contents.flatMap(({ documents }) => documents);
}

/** The defaults in place of another revision's ConfigMap would silently give another image. */
function configMapAmong(documents: readonly Document[], revision: string): Document {
  const name = injectorConfigMapName(revision);
  const all = documents.filter(isInjectors);
  const [own, twin] = all.filter((it) => nameOf(it) === name);
  if (twin) throw new Failure(`the inputs hold the ConfigMap ${name} twice; keep one`);
  if (!own && all[0])
    throw new Failure(`the inputs hold the ConfigMap ${nameOf(all[0])}, and not ${name}; give --revision`);
  return own ?? { value: { metadata: { name } } };
}

async function withValues(configMap: Document, file: string): Promise<Document> {
  const [values, another] = await readDocuments({ paths: [file] });
  if (another) throw new Failure(`${file}: a values file holds one document`);
  const data = { ...(fieldOf(configMap.value, "data") as object), values: JSON.stringify(values?.value ?? {}) };
  return { value: { ...(configMap.value as object), data }, file };
}

export async function injectorOf(flags: InjectorInputs, manifests: readonly Document[]): Promise<Injector> {
  const { settings: paths = [], meshConfig, namespace, revision, values } = flags;
  const given = paths.length > 0 || meshConfig ? await readDocuments({ paths, meshConfig, namespace }) : [];
  if (paths.length > 0 && !given.some((it) => !it.bareMeshConfig && (isConsulted(it) || isInjectors(it)))) {
    throw new Failure("--settings holds no ConfigMap of the control plane's, and no ProxyConfig, Namespace or Node");
  }
  const documents = [...given, ...manifests];
  const plane = new ControlPlane(offlineSettingsOf(flags));
  report(plane.apply({ put: documents.filter(isConsulted) }).diagnostics);
  const configMap = configMapAmong(documents, revision);
  const { config, diagnostics } = readInjectorConfigMap(values ? await withValues(configMap, values) : configMap);
  report(diagnostics);
  if (!config) throw new Failure("the injector's ConfigMap cannot be read");
  return plane.injector(config, injectorOptionsOf(flags));
}
