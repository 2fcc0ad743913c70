/** The three places that a mesh comes from. Each loads its own code, so that files pay for no client. */
import {
  ControlPlane,
  type Diagnostic,
  type Document,
  formatDiagnostic,
  type Memo,
  type Settings,
} from "../../../core/index.ts";
import { Failure, InvalidInput } from "../failure.ts";
import { InputReader, type Inputs, type Reading } from "../files/reader.ts";
import { inputsOf } from "./options.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";

/** A mesh's resources, read and not yet checked. */
export interface MeshCopy {
  readonly settings: Partial<Settings>;
  readonly documents: readonly Document[];
  /** Of text that cannot be read or parsed. */
  readonly faults: readonly Diagnostic[];
  /** They are in force somewhere, so an invalid one is contained, as it is there. */
  readonly running: boolean;
  /** What the copy lacks, in sentences for the user. */
  readonly notes: readonly string[];
}

export interface LoadedMesh extends MeshCopy {
  readonly plane: ControlPlane;
  /** The faults, then those of each resource. */
  readonly diagnostics: readonly Diagnostic[];
}

type FileFlags = Parameters<typeof inputsOf>[0] & Partial<Pick<SourceFlags, "domain" | "revision" | "systemNamespace">>;

export const settingsOf = ({ domain, revision, systemNamespace }: FileFlags): Partial<Settings> => ({
  ...(domain && { domainSuffix: domain }),
  ...(revision && { revision }),
  ...(systemNamespace && { systemNamespace }),
});

export async function readOnce(inputs: Inputs): Promise<Reading> {
  const reader = new InputReader(inputs, (what, done, total) => progress.show(`Reading ${what}`, done, total));
  const reading = await reader.read(reader.scan());
  if (!reading) throw new Failure("the files changed while they were read; try again");
  if (reading.size === 0) throw new Failure("the inputs hold no .yaml, .yml or .json file");
  return reading;
}

export async function copyOfFiles(flags: FileFlags, memo?: Memo): Promise<MeshCopy> {
  const contents = [...(await readOnce({ ...inputsOf(flags), memo })).values()];
  return {
    settings: { ...settingsOf(flags), offline: true },
    documents: contents.flatMap(({ documents }) => documents),
    faults: contents.flatMap(({ diagnostics }) => diagnostics),
    running: false,
    notes: [],
  };
}

export async function copyOfMesh(flags: SourceFlags): Promise<MeshCopy> {
  const { kubeconfig, server } = flags;
  if (kubeconfig) return (await import("./source-cluster.ts")).copyOfCluster(kubeconfig, flags);
  if (server) return (await import("./source-server.ts")).copyOfServer({ ...flags, server });
  return copyOfFiles(flags);
}

function* counted(documents: readonly Document[]): Generator<Document> {
  for (const [done, document] of documents.entries()) {
    progress.show("Checking resources", done, documents.length);
    yield document;
  }
}

/** Files with an error are refused, unless `contain` says to leave out what is invalid and go on. */
export function load(
  copy: MeshCopy,
  { contain = copy.running, memo }: { readonly contain?: boolean; readonly memo?: Memo } = {},
): LoadedMesh {
  const plane = new ControlPlane(copy.settings);
  const diagnostics = [...copy.faults, ...plane.apply({ put: counted(copy.documents), contain, memo }).diagnostics];
  if (!contain && diagnostics.some(({ severity }) => severity === "error")) {
    throw new InvalidInput(diagnostics.map(formatDiagnostic).join("\n"));
  }
  return { ...copy, plane, diagnostics };
}

export const loadMesh = async (flags: SourceFlags, options?: { readonly contain?: boolean }): Promise<LoadedMesh> =>
  load(await copyOfMesh(flags), options);
