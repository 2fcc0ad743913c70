import type { Command } from "commander";
import {
  type Diagnostic,
  type Document,
  formatDiagnostic,
  groupBy,
  locate,
  meshApi,
  refKey,
} from "../../../core/index.ts";
import { refIn } from "../../api/resources/manifests.ts";
import { keyOf, meshRefOf, type Ref } from "../../api/resources/storage.ts";
import { Failure, InvalidInput } from "../failure.ts";
import type { Content, Reading } from "../files/input.ts";
import { STDIN } from "../files/scan.ts";
import type { ServerFlags } from "./api-commands.ts";
import { withClient } from "./client.ts";
import { nameOf, refsOf } from "./kinds.ts";
import { type InputFlags, inputsOf } from "./options.ts";
import { readOnce } from "./read-once.ts";
import { print, printJson } from "./terminal.ts";
import { printWaited, type Waited, type WaitFlags, waitFor } from "./wait.ts";

interface WriteFlags extends ServerFlags, WaitFlags, Omit<InputFlags, "domain" | "revision"> {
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

/** A server keeps no file names, so the causes that are among `documents` get their places here. */
async function wait(id: string, flags: WriteFlags, documents: readonly Document[]): Promise<Waited | undefined> {
  if (!flags.wait) return undefined;
  const { wait: waited } = await withClient(meshApi.MeshService, flags, (client) => waitFor(client, flags, { id }));
  const causes = waited.laggards.flatMap(({ refusals }) => refusals.flatMap((it) => it.causes));
  const byKey = groupBy(causes.length > 0 ? documents : [], (document) => {
    const ref = refIn(document);
    return ref && refKey(meshRefOf(keyOf(ref)));
  });
  for (const same of groupBy(causes, (cause) => `${refKey(cause)} ${cause.field}`).values()) {
    const document = byKey.get(refKey(same[0]))?.[0];
    const { file, line } = document ? locate(document, same[0]) : same[0];
    for (const cause of same) Object.assign(cause, { file, line });
  }
  return waited;
}

async function report(
  written: meshApi.DeleteResponse | meshApi.ApplyResponse,
  flags: WriteFlags,
  documents: readonly Document[] = [],
): Promise<void> {
  const { changes, rollout } = written;
  const version = Number(written.version);
  const list = changes.map(({ ref, action }) => {
    const { group, kind, namespace, name } = ref!;
    return { group, kind, namespace, name, action };
  });
  if (flags.output === "json")
    return printJson({ version, changes: list, wait: await wait(rollout, flags, documents) });
  const spansNamespaces = new Set(list.flatMap(({ namespace }) => namespace || [])).size > 1;
  const where = ({ namespace }: Ref) => (spansNamespaces && namespace ? ` in ${namespace}` : "");
  print(list.map((change) => `${nameOf(change)} ${change.action}${where(change)}${flags.dryRun ? " (dry run)" : ""}`));
  const waited = await wait(rollout, flags, documents);
  if (waited) printWaited(waited, version);
}

export async function apply(flags: ApplyFlags): Promise<void> {
  const { namespace, prune, dryRun, ifVersion } = flags;
  // The server judges the text, so that faults of syntax and of meaning are listed together.
  const reading = await read(flags, ({ text }) => text === undefined);
  const files = Array.from(reading, ([path, { text }]) => ({
    name: path === STDIN ? "<stdin>" : path,
    text,
    meshConfig: path === flags.meshConfig,
  }));
  const applied = await withClient(meshApi.MeshService, flags, (client) =>
    client.apply({ files, namespace, prune, dryRun, ifVersion, follow: flags.wait }),
  );
  const notes = applied.diagnostics.map(({ message }) => message);
  if (applied.skipped > 0) notes.push(`Documents skipped, as they have nothing to do with a mesh: ${applied.skipped}.`);
  if (applied.changes.length === 0) notes.push("There is no resource to apply.");
  print(notes, process.stderr);
  await report(
    applied,
    flags,
    [...reading.values()].flatMap(({ documents }) => documents),
  );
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
  await report(
    await withClient(meshApi.MeshService, flags, (client) =>
      client.delete({ refs, cluster, dryRun, ifVersion, ignoreMissing, follow: flags.wait }),
    ),
    flags,
  );
}
