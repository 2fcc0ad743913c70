/** The part of `luff check --kubeconfig` that answers whether a cluster can move from istiod. */
import { answerOf, type Diagnostic, Inventory, type Judgement, type Move } from "../../../core/index.ts";
import { takeInventory } from "../kubernetes/inventory.ts";
import { readSettings } from "./discovery-reading.ts";
import { MOUNTS, SETTINGS } from "./discovery-settings.ts";
import { copyOfCluster } from "./source-cluster.ts";
import type { SourceFlags } from "./source-options.ts";
import { load, type LoadedMesh } from "./sources.ts";

/** As `luff discovery` would in istiod's pod, whose files this machine lacks. */
export function judge(settings: ReadonlyMap<string, string>): Judgement {
  const given = new Map([...settings, ["KUBECONFIG", "the pod's own"]]);
  const meshFile = given.get("--meshConfig");
  given.delete("--meshConfig");
  const { ignored, obstacles } = readSettings(given);
  const names = [...settings.keys()].filter((name) => given.has(name));
  const isListed = (name: string) => Object.hasOwn(SETTINGS, name);
  return {
    actedOn: names.filter((name) => isListed(name) && SETTINGS[name]!.type === "acts" && !ignored.includes(name)),
    ignored,
    obstacles: [
      ...obstacles,
      ...names.flatMap((name) => (name.startsWith("-") && !isListed(name) ? `${name}: Luff has no such flag` : [])),
      ...(meshFile && meshFile !== MOUNTS["--meshConfig"]
        ? ["--meshConfig: in a cluster Luff reads the MeshConfig only from its ConfigMap"]
        : []),
    ],
  };
}

export async function loadMoving(
  kubeconfig: string,
  flags: SourceFlags,
): Promise<LoadedMesh & { readonly move: Move }> {
  const { systemNamespace: namespace, revision } = flags;
  const inventory = new Inventory(namespace);
  const copy = await copyOfCluster(kubeconfig, flags, {
    see: (kind, object) => inventory.see(kind, object),
    listMore: (client) => takeInventory(client, inventory, { namespace, revision }),
  });
  if (copy.settings.unlistedKinds?.includes("Secret")) {
    const hides = "remote clusters, and a certificate or kubeconfig that istiod mounts";
    inventory.unread.push({ what: "secrets", hides, minor: true });
  }
  const mesh = load(copy, { contain: true });
  return { ...mesh, move: mesh.plane.move({ inventory, documents: copy.documents, judge }) };
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** What the user has suppressed is taken to be accepted, and is counted apart. */
export function answered(move: Move, unsuppressed: readonly Diagnostic[], revision: string) {
  const kept = new Set(unsuppressed);
  const answer = answerOf({ ...move, diagnostics: move.diagnostics.filter((it) => kept.has(it)) });
  const { verdict, blockers, differences, gaps } = answer;
  const suppressed = move.diagnostics.filter((it) => !kept.has(it) && it.severity !== "info").length;
  const facts = [
    blockers > 0 && counted(blockers, "blocker"),
    differences > 0 && `${counted(differences, "difference")} to review`,
    gaps > 0 && `${counted(gaps, "thing")} that could not be checked`,
    suppressed > 0 && `${suppressed} suppressed`,
  ].filter(Boolean);
  const words = {
    yes: "yes, this cluster can move to Luff",
    "with-differences": "yes, this cluster can move to Luff",
    unknown: "it is not known whether this cluster can move to Luff",
    no: "no, this cluster cannot move to Luff as it is",
    moved: `the revision ${revision} is Luff already`,
  }[verdict];
  return { ...answer, revision, suppressed, text: `${words}${facts[0] ? ` (${facts.join(", ")})` : ""}` };
}
