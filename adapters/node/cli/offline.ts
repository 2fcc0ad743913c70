import { ControlPlane, type Document, formatDiagnostic, nearNames, type Proxy } from "../../../core/index.ts";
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
