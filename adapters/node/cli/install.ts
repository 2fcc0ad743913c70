import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { dump } from "js-yaml";
import { CRD_MARK, type CustomResourceDefinition, customResourceDefinitions } from "../../../core/index.ts";
import { Failure, reasonOf } from "../failure.ts";
import { KubeClient, type KubeObject, pathOf, unlessGone } from "../kubernetes/client.ts";
import { type Connection, inCluster, readKubeconfig } from "../kubernetes/kubeconfig.ts";

export interface InstallFlags {
  readonly crds?: boolean;
  readonly kubeconfig?: string;
  readonly print?: boolean;
}

interface Installed extends KubeObject {
  readonly spec: CustomResourceDefinition["spec"];
  readonly status?: { readonly conditions?: readonly Readonly<Record<"type" | "status" | "message", string>>[] };
}

const CRDS = { apiVersion: "apiextensions.k8s.io/v1", plural: "customresourcedefinitions" };
const ESTABLISH_MS = 30_000;

async function connectionOf(file: string | undefined): Promise<Connection> {
  const [named, another] = file ? [file] : (process.env["KUBECONFIG"] ?? "").split(delimiter).filter(Boolean);
  if (another) throw new Failure("KUBECONFIG names several files; choose one with --kubeconfig");
  const usual = join(homedir(), ".kube", "config");
  const connection = named || existsSync(usual) ? await readKubeconfig(named ?? usual) : await inCluster();
  if (!connection) throw new Failure("there is no cluster to install into; give --kubeconfig FILE");
  return connection;
}

/** A CRD that Luff did not make is left alone: Istio's checks more, and may belong to a Helm release. */
async function put(client: KubeClient, crd: CustomResourceDefinition): Promise<string> {
  const path = pathOf(CRDS, crd.metadata.name);
  const old = await client.call<Installed>(path).catch(unlessGone);
  if (!old) return client.call(pathOf(CRDS), { method: "POST", body: crd }).then(() => "created");
  if (old.spec.versions[0]?.schema.openAPIV3Schema.description !== CRD_MARK) return "kept, as it is not Luff's";
  const body = { metadata: { uid: old.metadata.uid }, spec: crd.spec };
  const { metadata } = await client.call<Installed>(path, { method: "PATCH", body });
  return metadata.generation === old.metadata.generation ? "unchanged" : "configured";
}

/** So that a script can apply resources straight afterwards. */
async function established(client: KubeClient, name: string): Promise<void> {
  for (const deadline = Date.now() + ESTABLISH_MS; ; await setTimeout(100)) {
    const { conditions } = (await client.call<Installed>(pathOf(CRDS, name))).status ?? {};
    if (conditions?.some(({ type, status }) => type === "Established" && status === "True")) return;
    const why = conditions?.find(({ status }) => status === "False")?.message ?? "no reason is given";
    if (Date.now() > deadline) throw new Error(`the API server does not serve it: ${why}`);
  }
}

const failureOf =
  (name: string, { server }: Connection) =>
  (error: unknown) => {
    throw new Failure(`cannot install ${name} at ${server}: ${reasonOf(error)}`);
  };

export async function install({ kubeconfig, print }: InstallFlags): Promise<void> {
  const crds = customResourceDefinitions();
  if (print) return void process.stdout.write(crds.map((crd) => dump(crd, { noRefs: true })).join("---\n"));
  const connection = await connectionOf(kubeconfig);
  const client = new KubeClient(connection);
  try {
    for (const crd of crds) {
      const { name } = crd.metadata;
      const outcome = await put(client, crd).catch(failureOf(name, connection));
      process.stdout.write(`${name} ${outcome}\n`);
    }
    for (const { metadata } of crds) {
      await established(client, metadata.name).catch(failureOf(metadata.name, connection));
    }
  } finally {
    client.close();
  }
}
