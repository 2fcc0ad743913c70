import { setTimeout as sleep } from "node:timers/promises";
import { ControlPlane, formatDiagnostic } from "../../../core/index.ts";
import { digestOf } from "../../api/resources/manifests.ts";
import { FileSource } from "../files/source.ts";
import { startViewer, type Viewed } from "../viewer.ts";
import { inputsOf } from "./options.ts";
import type { SourceFlags } from "./source-options.ts";
import { copyOfMesh, load, offlineSettingsOf } from "./sources.ts";
import { print } from "./terminal.ts";

export interface ConsoleFlags extends SourceFlags {
  readonly port: number;
  readonly refresh: number;
}

interface Followed extends Viewed {
  /** Resolves once the mesh has been read again. Rejects with why it is out of date. */
  next(): Promise<void>;
}

async function followFiles(flags: ConsoleFlags): Promise<Followed> {
  const plane = new ControlPlane(offlineSettingsOf(flags));
  const source = new FileSource(plane, inputsOf(flags));
  await source.load();
  return {
    plane,
    async next() {
      const { accepted, diagnostics } = (await source.reload())!;
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      if (!accepted) throw new Error(errors.map(formatDiagnostic).join("\n"));
    },
  };
}

/** It lists rather than watches, so a role that can only list will do. With no page open it asks for nothing. */
async function followCluster(flags: ConsoleFlags): Promise<Followed> {
  const copy = await copyOfMesh(flags);
  const { plane, notes } = load(copy);
  print(notes, process.stderr);
  let listed = digestOf(JSON.stringify(copy.documents));
  let onLook = () => {};
  return {
    plane,
    looked: () => onLook(),
    async next() {
      await sleep(flags.refresh * 1000);
      await new Promise<void>((resolve) => (onLook = resolve));
      const { documents: put } = await copyOfMesh(flags);
      const digest = digestOf(JSON.stringify(put));
      if (digest !== listed) plane.apply({ put, prune: true, contain: true });
      listed = digest;
    },
  };
}

async function follow(mesh: Followed): Promise<never> {
  for (;;) {
    const fault = await mesh.next().then(
      () => undefined,
      (error: Error) => error.message,
    );
    if (fault && fault !== mesh.fault) print(fault.split("\n"), process.stderr);
    mesh.fault = fault;
  }
}

export async function openConsole(flags: ConsoleFlags): Promise<void> {
  const mesh = await (flags.kubeconfig ? followCluster(flags) : followFiles(flags));
  const link = await startViewer(mesh, flags.port);
  print(["The console is at this link, which holds its token. Ctrl-C stops it."], process.stderr);
  print([link]);
  void follow(mesh);
}
