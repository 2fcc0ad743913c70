/** Whether a proxy is sent the Secrets that its TLS settings name. */
import { credentialOf, type Secret } from "../model/secret.ts";
import { sourcesFor } from "../resolve/secret-access.ts";
import { credentialFault } from "../resolve/secrets.ts";
import type { Station } from "./stations.ts";

const holdingKeys = ({ keyPair, withheld }: Secret) => (keyPair || withheld ? [""] : []);

/**
 * Why one of `names` never arrives, so that every handshake fails. Manifests seldom come with their keys, and a
 * cluster's may be unreadable, so one that is absent counts only where others are present.
 */
export function secretFault({ mesh, proxy, workload }: Station, names: readonly string[]): string | undefined {
  const { namespace } = workload.origin;
  const identity = { namespace, serviceAccount: workload.serviceAccount || "default" };
  for (const name of names) {
    const fault = credentialFault(mesh, name, workload.origin);
    if (fault?.type === "missing" && mesh.secrets.by(holdingKeys).keys().size === 0) continue;
    if (fault) return fault.message;
    if (!sourcesFor(mesh, { ...proxy, identity }, false)(name)) {
      return `the service account ${identity.serviceAccount} may not read the Secret ${credentialOf(name)?.name}`;
    }
  }
  return undefined;
}
