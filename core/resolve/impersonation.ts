import { accountOf } from "../identity/callers.ts";
import { NotYetKnown, Refusal } from "../identity/refusal.ts";
import { type Identity, parseSpiffeId } from "../identity/spiffe.ts";
import { fromCluster } from "../model/origin.ts";
import type { Workload } from "../model/workload.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { workloadNamed } from "./placement.ts";

const onNode = ({ type, nodeName, origin, serviceAccount }: Workload): string[] =>
  type === "pod" && nodeName ? [`${origin.namespace}/${serviceAccount}/${nodeName}`] : [];

const refuse = (why: string) => new Refusal("unauthenticated", `ImpersonatedIdentity: ${why}`);
const notYet = (why: string) => new NotYetKnown(`ImpersonatedIdentity: ${why}`);

/** Only the registry says where a ztunnel runs, never the ztunnel. */
function nodeOf(mesh: Mesh, { namespace, serviceAccount, pod: bound, cluster }: Identity): string {
  if (!bound) throw refuse("the caller's credential is not a token that is bound to a pod");
  const pod = workloadNamed(mesh, namespace, bound.name, cluster);
  const name = `${namespace}/${bound.name}`;
  if (pod?.type !== "pod" || pod.origin.cluster !== cluster) throw notYet(`the token's pod ${name} is not running`);
  if (pod.uid !== bound.uid) throw notYet(`the pod ${name} has another UID than the one that the token is bound to`);
  if (pod.serviceAccount !== serviceAccount) throw refuse(`the pod ${name} does not run as the token's account`);
  if (!pod.nodeName) throw notYet(`the pod ${name} has no node`);
  return pod.nodeName;
}

/**
 * The identity that a node's proxy asks for on a pod's behalf, if it may have it. Throws a Refusal otherwise. A pod
 * that has finished is not in the registry; one that is starting or terminating is, and needs its certificate.
 */
export function impersonated(mesh: Mesh, caller: Identity, spiffeId: string): Identity {
  const { systemNamespace, trustedNodeAccounts = [`${systemNamespace}/ztunnel`] } = mesh.settings;
  if (!trustedNodeAccounts.includes(accountOf(caller))) {
    throw refuse(`${accountOf(caller)} is not a trusted node account`);
  }
  const { trustDomain } = meshConfig(mesh);
  const asked = parseSpiffeId(spiffeId);
  if (asked?.trustDomain !== trustDomain) throw refuse(`it must be spiffe://${trustDomain}/ns/NAMESPACE/sa/NAME`);
  const node = nodeOf(mesh, caller);
  const pods = mesh.workloads.by(onNode).get(`${accountOf(asked)}/${node}`);
  if (pods.some(fromCluster(caller.cluster))) return asked;
  throw notYet(`no pod runs as ${JSON.stringify(accountOf(asked).slice(0, 320))} on the node ${node}`);
}
