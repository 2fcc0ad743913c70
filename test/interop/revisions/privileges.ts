import { parseManifests } from "../../../core/index.ts";
import { type Kubernetes, LUFF } from "../harness/index.ts";
import { kubeconfigOf } from "./cluster.ts";

/** Applies only an installation's account and roles, and gives a kubeconfig. Its webhooks would have no pod to call. */
export async function admitInstalled(kubernetes: Kubernetes, ...flags: string[]): Promise<string> {
  const manifests = await kubernetes.host.run([...LUFF, "install", "--offline", ...flags]);
  const objects = parseManifests(manifests).documents.map(({ value }) => Object(value));
  await kubernetes.apply(objects.filter(({ kind }) => /Role|ServiceAccount/.test(kind)));
  return kubeconfigOf(kubernetes, objects.find(({ kind }) => kind === "ServiceAccount").metadata.name);
}
