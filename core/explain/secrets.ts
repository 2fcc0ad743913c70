/** Whether a proxy is sent the Secrets that its TLS settings name. */
import { credentialOf } from "../model/secret.ts";
import { sourcesFor } from "../resolve/secret-access.ts";
import { credentialFault } from "../resolve/secrets.ts";
import type { Station } from "./stations.ts";
import type { Trail } from "./trail.ts";

/** Why one of `names` never arrives, so that every handshake fails. Manifests seldom come with all their keys. */
export function secretFault({ mesh, proxy, workload }: Station, names: readonly string[], trail: Trail) {
  const { namespace } = workload.origin;
  const identity = { namespace, serviceAccount: workload.serviceAccount || "default" };
  for (const name of names) {
    const credential = credentialOf(name);
    const fault = credentialFault(mesh, name, workload.origin);
    if (credential && fault?.type === "missing" && mesh.settings.offline) {
      const id = `${credential.namespace ?? namespace}/${credential.name}`;
      trail.note("tls", `the credential ${id} is not among the inputs, so it is assumed`);
    } else if (fault) {
      return fault.message;
    } else if (!sourcesFor(mesh, { ...proxy, identity }, false)(name)) {
      return `the service account ${identity.serviceAccount} may not read the Secret ${credential?.name}`;
    }
  }
  return undefined;
}
