import {
  checkedInstallation,
  customResourceDefinitions,
  type Diagnostic,
  type Document,
  formatDiagnostic,
  isInstalled,
  istiodsAmong,
  likeness,
  type Manifest,
  printable,
  type Remark,
  remarksOn,
  valuesOf,
  writeYaml,
} from "../../../core/index.ts";
import { Failure, InvalidInput } from "../failure.ts";
import { readOnce } from "./read-once.ts";
import { VERSION } from "../version.ts";
import {
  type Holdings,
  holdingsOf,
  othersCrds,
  readCluster,
  usualKubeconfig,
  whyOutOfReach,
} from "./install-cluster.ts";
import { judge } from "./move.ts";

export interface InstallFlags {
  readonly namespace: string;
  readonly revision?: string;
  readonly image?: string;
  readonly values?: readonly string[];
  readonly set?: readonly unknown[];
  readonly like?: string;
  readonly printValues?: boolean;
  readonly kubeconfig?: string;
  readonly offline?: boolean;
  readonly crds?: boolean;
}

const print = (objects: readonly unknown[]): void =>
  void process.stdout.write(objects.map((it) => writeYaml(it)).join("---\n"));

function report(diagnostics: readonly Diagnostic[]): void {
  const lines = diagnostics.map(formatDiagnostic).join("\n");
  if (diagnostics.some(({ severity }) => severity === "error")) throw new InvalidInput(lines);
  if (lines) process.stderr.write(`${lines}\n`);
}

function remark(remarks: readonly Remark[]): void {
  const errors = remarks.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new Failure(errors.map(({ message }) => printable(message)).join("\nerror: "));
  for (const { message } of remarks) process.stderr.write(`warning: ${printable(message)}\n`);
}

/** One by one, since their order decides. */
async function readValues(files: readonly string[]): Promise<Document[]> {
  const layers: Document[] = [];
  for (const file of files) {
    const reading = await readOnce({ paths: [file] });
    report([...reading.values()].flatMap(({ diagnostics }) => diagnostics));
    layers.push(...[...reading.values()].flatMap(({ documents }) => documents));
  }
  return layers;
}

function copied(revision: string, namespace: string, held: Holdings | undefined): Document {
  if (!held) throw new Failure("--like needs a cluster; give --kubeconfig FILE");
  const like = likeness(revision, namespace, held.objects);
  if (!like) throw new Failure(`--like: the namespace ${namespace} has no MeshConfig of the revision ${revision}`);
  remark(like.remarks.map((it) => ({ ...it, message: `--like ${revision}: ${it.message}` })));
  return { value: like.values, file: `--like ${revision}` };
}

/** What `luff discovery` would say of its variables and flags, said before a pod fails for them. */
function onSettings(objects: readonly Manifest[], namespace: string): Remark[] {
  const { obstacles, ignored } = judge(istiodsAmong(objects, namespace)[0]!.settings);
  if (obstacles.length > 0)
    throw new Failure(["Luff would not start under this env and extraContainerArgs:", ...obstacles].join("\n  "));
  return ignored.length > 0 ? [{ severity: "warning", message: `Luff does not act on ${ignored.join(", ")}` }] : [];
}

function missing({ hasNamespace, hasCrds }: Holdings, namespace: string): Remark[] {
  return [
    ...(hasNamespace ? [] : [`the namespace is missing; first run: kubectl create namespace ${namespace}`]),
    ...(hasCrds ? [] : ["the cluster lacks Istio's CRDs; to add them, run: luff install --crds | kubectl apply -f -"]),
  ].map((message) => ({ severity: "warning", message }));
}

/** A cluster that the flags ask for must answer. One that is merely kubectl's, and out of its reach too, is no obstacle. */
async function clusterOf({ offline, kubeconfig, like }: InstallFlags): Promise<string | undefined> {
  if (offline || kubeconfig) return kubeconfig;
  const usual = usualKubeconfig();
  const why = usual && !like && (await whyOutOfReach(usual));
  if (!why) return usual;
  const message = `${why}, so nothing is checked. Where istiod runs, apply only a --revision of Luff's own`;
  remark([{ severity: "warning", message }]);
  return undefined;
}

async function printCrds(kubeconfig: string | undefined): Promise<void> {
  const crds = customResourceDefinitions();
  const others = kubeconfig ? await readCluster(kubeconfig, (client) => othersCrds(client, crds)) : [];
  const message = `left out ${others.length} of ${crds.length} CRDs, since the cluster has Istio's own, which serve as well`;
  if (others.length > 0) remark([{ severity: "warning", message }]);
  print(crds.filter(({ metadata }) => !others.includes(metadata.name)));
}

/** Prints all or nothing, so that a refusal leaves kubectl with nothing to apply. */
export async function install(flags: InstallFlags): Promise<void> {
  if (flags.crds) return printCrds(await clusterOf(flags));
  const { namespace, revision, image, like, set = [] } = flags;
  const files = await readValues(flags.values ?? []);
  const kubeconfig = like || !flags.printValues ? await clusterOf(flags) : undefined;
  const held = kubeconfig ? await readCluster(kubeconfig, (client) => holdingsOf(client, namespace)) : undefined;
  const layers = [
    ...(like ? [copied(like, namespace, held)] : []),
    ...files,
    ...set.map((value) => ({ value, file: "--set" })),
    { value: { ...(revision && { revision }), ...(image !== undefined && { image }) } },
  ];
  const release = { version: VERSION, namespace };
  const first = checkedInstallation(layers, release);
  report(first.diagnostics);
  remark(onSettings(first.objects, namespace));
  if (flags.printValues) return print([valuesOf(layers)]);
  if (held) remark([...remarksOn(first.objects, held.objects), ...missing(held, namespace)]);
  const isUpgrade = held && isInstalled(first.objects, held.objects);
  print(checkedInstallation(layers, { ...release, isUpgrade }).objects);
}
