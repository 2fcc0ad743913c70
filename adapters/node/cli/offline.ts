import { distance } from "fastest-levenshtein";
import { ControlPlane, type Document, formatDiagnostic, type Proxy } from "../../../core/index.ts";
import { Failure } from "../failure.ts";
import { FileSource } from "../files/source.ts";
import { type InputFlags, inputsOf, type ProxyName } from "./options.ts";

interface Loaded {
  readonly plane: ControlPlane;
  readonly proxy: Proxy;
  readonly documents: readonly Document[];
}

/** Reads the inputs once, with warnings on standard error. */
export async function loadInputs(flags: InputFlags): Promise<Omit<Loaded, "proxy">> {
  const plane = new ControlPlane({ domainSuffix: flags.domain, revision: flags.revision, offline: true });
  const { diagnostics, documents } = await new FileSource(plane, inputsOf(flags)).load();
  for (const diagnostic of diagnostics) process.stderr.write(`${formatDiagnostic(diagnostic)}\n`);
  return { plane, documents };
}

export async function loadProxy(flags: InputFlags, wanted: ProxyName): Promise<Loaded> {
  const { plane, documents } = await loadInputs(flags);
  const proxy = plane.proxyOf(wanted.namespace, wanted.name);
  if (proxy) return { plane, proxy, documents };
  const hint = nearNames(wanted, plane.workloads());
  throw new Failure(`no workload ${wanted.namespace}/${wanted.name} in the inputs; ${hint}`);
}

/** A name that starts as the wanted one does comes first: pods are named after their Deployment. */
function nearNames(wanted: ProxyName, workloads: readonly string[]): string {
  const gapTo = (workload: string): number => {
    const [namespace, name = ""] = workload.split("/");
    return (name.startsWith(wanted.name) ? 0 : distance(name, wanted.name)) + (namespace === wanted.namespace ? 0 : 1);
  };
  const nearest = workloads.toSorted((a, b) => gapTo(a) - gapTo(b)).slice(0, 5);
  return nearest.length === 0 ? "they hold none" : `the nearest names are ${nearest.join(", ")}`;
}
