import { type Answer, answer, formatDiagnostic, type MeshRequest } from "../../../core/index.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";
import { type LoadedMesh, loadMesh } from "./sources.ts";
import { print } from "./terminal.ts";

/** Enough to show that the inputs have faults, without burying the answer. */
const SHOWN_DIAGNOSTICS = 5;

function remarksOn({ diagnostics, notes }: LoadedMesh): string[] {
  const faults = ["error", "warning"].flatMap((wanted) => diagnostics.filter(({ severity }) => severity === wanted));
  const more = faults.length - SHOWN_DIAGNOSTICS;
  const rest = more > 0 ? [`… and ${more} more, which luff check lists.`] : [];
  return [...notes, ...faults.slice(0, SHOWN_DIAGNOSTICS).map(formatDiagnostic), ...rest];
}

/** A server answers for itself. Any other source is read once for all the requests. */
export async function answersTo(requests: readonly MeshRequest[], flags: SourceFlags): Promise<Answer[]> {
  const { server } = flags;
  if (server) return (await import("./source-server.ts")).explainOnServer({ ...flags, server }, requests);
  const mesh = await loadMesh(flags);
  const remarks = remarksOn(mesh);
  if (remarks.length > 0) print(remarks, process.stderr);
  // The process ends soon, so nothing is gained by closing it.
  const explainer = mesh.plane.explainer();
  return requests.map((request, done) => {
    if (requests.length > 1) progress.show("Explaining requests", done, requests.length);
    return answer(explainer, request);
  });
}
