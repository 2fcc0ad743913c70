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
import { altersOthers, unappliedNote } from "./kustomizations.ts";
import { inputsOf } from "./options.ts";
import { progress } from "./progress.ts";
import { readOnce, streamOnce } from "./read-once.ts";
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
  /** The note on a kustomization that would alter the documents. */
  readonly unapplied?: string | undefined;
}

/** What outlasts the documents. */
type Source = Pick<MeshCopy, "settings" | "faults" | "running" | "notes">;

export interface LoadedMesh extends Source {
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

export const offlineSettingsOf = (flags: FileFlags): Partial<Settings> => ({ ...settingsOf(flags), offline: true });

export async function copyOfFiles(flags: FileFlags, memo?: Memo): Promise<MeshCopy> {
  const contents = [...(await readOnce({ ...inputsOf(flags), memo })).values()];
  const documents = contents.flatMap((content) => content.documents);
  const altering = documents.find(altersOthers);
  return {
    settings: offlineSettingsOf(flags),
    documents,
    unapplied: altering && unappliedNote(altering),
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

interface Loading {
  /** Files with an error are refused, unless this says to leave out what is invalid and go on. */
  readonly contain?: boolean;
  readonly memo?: Memo;
}

/** The faults and notes are complete once `put` has been gone through. */
function planeOf(source: Source, put: Iterable<Document>, loading: Loading): LoadedMesh {
  const { settings, faults, running, notes } = source;
  const { contain = running, memo } = loading;
  const plane = new ControlPlane(settings);
  const outcome = plane.apply({ put, contain, memo });
  const diagnostics = [...faults, ...outcome.diagnostics];
  if (!contain && diagnostics.some(({ severity }) => severity === "error")) {
    throw new InvalidInput(diagnostics.map(formatDiagnostic).join("\n"));
  }
  return { settings, faults, running, notes, plane, diagnostics };
}

export const load = (copy: MeshCopy, loading: Loading = {}): LoadedMesh =>
  planeOf(copy, counted(copy.documents), loading);

/** The documents of files go to the plane as they are parsed, and are not kept. */
export async function loadMesh(flags: SourceFlags, loading: Loading = {}): Promise<LoadedMesh> {
  if (flags.kubeconfig || flags.server) return load(await copyOfMesh(flags), loading);
  const [faults, notes]: [Diagnostic[], string[]] = [[], []];
  const documents = await streamOnce(inputsOf(flags), faults);
  function* watched(): Generator<Document> {
    let isEmpty = true;
    for (const document of documents) {
      isEmpty = false;
      if (notes.length === 0 && altersOthers(document)) notes.push(unappliedNote(document));
      yield document;
    }
    // A step before it in a pipeline has failed, and that must not pass for a sound mesh.
    if (isEmpty && faults.length === 0) throw new Failure("the inputs are empty");
  }
  return planeOf({ settings: offlineSettingsOf(flags), faults, running: false, notes }, watched(), loading);
}
