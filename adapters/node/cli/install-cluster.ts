/** Reads the cluster that `luff install | kubectl apply` is about to change. Nothing here writes. */
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { urlToHttpOptions } from "node:url";
import { CRD_MARK, type CustomResourceDefinition, type Manifest } from "../../../core/index.ts";
import { Failure, reasonOf } from "../failure.ts";
import { KubeClient, pathOf, unlessGone } from "../kubernetes/client.ts";
import { readKubeconfig } from "../kubernetes/kubeconfig.ts";

export interface Holdings {
  /** Of the kinds in which an installation can collide, in its namespace or in none. */
  readonly objects: readonly Manifest[];
  readonly hasNamespace: boolean;
  readonly hasCrds: boolean;
}

const WEBHOOKS = "admissionregistration.k8s.io/v1";
const KINDS = {
  ConfigMap: "v1",
  Service: "v1",
  Deployment: "apps/v1",
  HorizontalPodAutoscaler: "autoscaling/v2",
  MutatingWebhookConfiguration: WEBHOOKS,
  ValidatingWebhookConfiguration: WEBHOOKS,
};

const CALL = { timeoutMs: 15_000 };

const SKIP = "Add --offline to print without checking that nothing of istiod's would be replaced";

/** Tools that remove their last cluster leave a file with no server. One that cannot be read is reported later. */
function mayNameServer(file: string): boolean {
  try {
    return readFileSync(file, "utf8").replaceAll("\0", "").includes("server");
  } catch {
    return existsSync(file);
  }
}

/** The file that kubectl would use, if there is one. */
export function usualKubeconfig(): string | undefined {
  const named = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const [file, another] = new Set(
    (named.length > 0 ? named : [join(homedir(), ".kube", "config")]).filter(mayNameServer),
  );
  if (another) throw new Failure(`KUBECONFIG names several files; choose one with --kubeconfig. ${SKIP}`);
  return file;
}

const connectionOf = (kubeconfig: string) =>
  readKubeconfig(kubeconfig).catch((error: unknown) => {
    throw new Failure(`${reasonOf(error)}. ${SKIP}`);
  });

/** Undefined if kubectl might get through: the server takes a connection, or a proxy stands between them. */
export async function whyOutOfReach(kubeconfig: string): Promise<string | undefined> {
  if (process.env.HTTPS_PROXY || process.env.https_proxy) return undefined;
  const { server } = await connectionOf(kubeconfig);
  const { hostname, port = 443 } = urlToHttpOptions(new URL(server));
  const socket = connect({ host: hostname!, port: Number(port), timeout: CALL.timeoutMs });
  socket.on("timeout", () => socket.destroy(new Error("no answer")));
  try {
    await once(socket, "connect");
    return undefined;
  } catch (error) {
    const [first = error] = error instanceof AggregateError ? (error.errors as unknown[]) : [];
    return `cannot reach the cluster at ${server}: ${reasonOf(first)}`;
  } finally {
    socket.destroy();
  }
}

export async function holdingsOf(client: KubeClient, namespace: string): Promise<Holdings> {
  const lists = Object.entries(KINDS).map(async ([kind, apiVersion]) => {
    const collection = { apiVersion, plural: `${kind.toLowerCase()}s`, ...(apiVersion !== WEBHOOKS && { namespace }) };
    const { items } = await client.call<{ items: Manifest[] }>(pathOf(collection), CALL);
    return items.map((item) => ({ ...item, apiVersion, kind }));
  });
  const exists = (path: string) => client.call(path, CALL).catch(unlessGone).then(Boolean);
  const [objects, hasNamespace, hasCrds] = await Promise.all([
    Promise.all(lists),
    exists(pathOf({ apiVersion: "v1", plural: "namespaces" }, namespace)),
    exists("/apis/networking.istio.io"),
  ]);
  return { objects: objects.flat(), hasNamespace, hasCrds };
}

/** Those that the cluster has from another, which check more and may belong to a Helm release. */
export async function othersCrds(client: KubeClient, crds: readonly CustomResourceDefinition[]): Promise<string[]> {
  const collection = { apiVersion: "apiextensions.k8s.io/v1", plural: "customresourcedefinitions" };
  const held = await Promise.all(
    crds.map(({ metadata }) =>
      client.call<CustomResourceDefinition>(pathOf(collection, metadata.name), CALL).catch(unlessGone),
    ),
  );
  return held.flatMap((it) =>
    it && it.spec.versions[0]?.schema.openAPIV3Schema.description !== CRD_MARK ? it.metadata.name : [],
  );
}

/** A cluster that Luff cannot read may be one that kubectl can write, so that is a failure and not a warning. */
export async function readCluster<T>(kubeconfig: string, read: (client: KubeClient) => Promise<T>): Promise<T> {
  const connection = await connectionOf(kubeconfig);
  const client = new KubeClient(connection);
  try {
    return await read(client);
  } catch (error) {
    throw new Failure(`cannot read the cluster at ${connection.server}: ${reasonOf(error)}. ${SKIP}`);
  } finally {
    client.close();
  }
}
