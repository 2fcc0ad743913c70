import type { Command } from "commander";
import { type Diagnostic, formatDiagnostic, meshApi } from "../../../core/index.ts";
import { refIn } from "../../api/resources/manifests.ts";
import type { Ref } from "../../api/resources/storage.ts";
import { Failure, InvalidInput } from "../failure.ts";
import type { Content, Reading } from "../files/reader.ts";
import { STDIN } from "../files/scan.ts";
import type { ServerFlags } from "./api-commands.ts";
import { withClient } from "./client.ts";
import { nameOf, refsOf } from "./kinds.ts";
import { type InputFlags, inputsOf } from "./options.ts";
import { readOnce } from "./sources.ts";
import { print, printJson } from "./terminal.ts";

interface WriteFlags extends ServerFlags, Omit<InputFlags, "domain" | "revision"> {
  readonly dryRun?: boolean;
  readonly ifVersion?: bigint;
  readonly output: "text" | "json";
}

export interface ApplyFlags extends WriteFlags {
  readonly prune?: boolean;
}

export interface DeleteFlags extends WriteFlags {
  readonly ignoreNotFound?: boolean;
  readonly cluster?: string;
}

/** Throws the errors of every file that `isFatal`. */
async function read(flags: WriteFlags, isFatal: (content: Content) => boolean): Promise<Reading> {
  const reading = await readOnce(inputsOf(flags));
  const isError = ({ severity }: Diagnostic) => severity === "error";
  const errors = [...reading.values()].filter(isFatal).flatMap(({ diagnostics }) => diagnostics.filter(isError));
  if (errors.length > 0) throw new InvalidInput(errors.map(formatDiagnostic).join("\n"));
  return reading;
}

function report({ version, changes }: meshApi.DeleteResponse | meshApi.ApplyResponse, flags: WriteFlags): void {
  const list = changes.map(({ ref, action }) => {
    const { group, kind, namespace, name } = ref!;
    return { group, kind, namespace, name, action };
  });
  if (flags.output === "json") return printJson({ version: Number(version), changes: list });
  const spansNamespaces = new Set(list.flatMap(({ namespace }) => namespace || [])).size > 1;
  const where = ({ namespace }: Ref) => (spansNamespaces && namespace ? ` in ${namespace}` : "");
  print(list.map((change) => `${nameOf(change)} ${change.action}${where(change)}${flags.dryRun ? " (dry run)" : ""}`));
}

export async function apply(flags: ApplyFlags): Promise<void> {
  const { namespace, prune, dryRun, ifVersion } = flags;
  // The server judges the text, so that faults of syntax and of meaning are listed together.
  const files = Array.from(await read(flags, ({ text }) => text === undefined), ([path, { text }]) => ({
    name: path === STDIN ? "<stdin>" : path,
    text,
    meshConfig: path === flags.meshConfig,
  }));
  const applied = await withClient(meshApi.MeshService, flags, (client) =>
    client.apply({ files, namespace, prune, dryRun, ifVersion }),
  );
  const notes = applied.diagnostics.map(({ message }) => message);
  if (applied.skipped > 0) notes.push(`Documents skipped, as they have nothing to do with a mesh: ${applied.skipped}.`);
  if (applied.changes.length === 0) notes.push("There is no resource to apply.");
  print(notes, process.stderr);
  report(applied, flags);
}

export async function remove(command: Command, flags: DeleteFlags): Promise<void> {
  const { namespace = "default", dryRun, ifVersion, cluster, ignoreNotFound: ignoreMissing } = flags;
  const named = refsOf(command, namespace);
  if (cluster && named.length > 0) command.error("error: --cluster deletes a whole share, so it takes no KIND");
  if (!cluster && (flags.filename ? named.length > 0 : !named[0]?.name))
    command.error("error: give either KIND NAME... or -f PATH");
  const contents = flags.filename ? [...(await read(flags, () => true)).values()] : [];
  const refs = [...named, ...contents.flatMap(({ documents }) => documents.flatMap((it) => refIn(it) ?? []))];
  if (refs.length === 0 && !cluster) throw new Failure("the files hold no resource of a mesh");
  report(
    await withClient(meshApi.MeshService, flags, (client) =>
      client.delete({ refs, cluster, dryRun, ifVersion, ignoreMissing }),
    ),
    flags,
  );
}
