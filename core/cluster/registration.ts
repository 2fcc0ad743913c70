import { omit } from "../base/records.ts";
import type { Identity } from "../identity/spiffe.ts";
import { formatDiagnostic, ingest } from "../ingest/index.ts";
import { HEALTH_CHECKED, REGISTERED_GROUP } from "../ingest/istio/workload-entry.ts";
import { workloadGroup } from "../ingest/istio/workload-group.ts";
import { isError, type Problem, quote } from "../ingest/problem.ts";
import { check } from "../ingest/schema/check.ts";
import { DEFAULT_SETTINGS } from "../model/facts.ts";
import type { Machine, Proxy } from "../model/proxy.ts";
import { XdsError } from "../xds/error.ts";
import { type ClusterObject, fieldOf } from "./objects.ts";

/** A proxy that says that it runs on a machine, and who it has proved to be. */
export interface Registrant {
  readonly proxy: Proxy;
  readonly machine: Machine;
  readonly identity: Identity | undefined;
}

const API_VERSION = "networking.istio.io/v1";

/** A group's entry has the name that istiod would give it. */
export function entryName({ proxy, machine: { group, entry, network } }: Registrant): string {
  if (!group) return entry;
  return [group, proxy.addresses[0]!.replaceAll(":", "-"), network].filter(Boolean).join("-").slice(-253);
}

function checkAccount({ proxy, identity }: Registrant, account: unknown, what: string): Identity {
  if (!identity) throw new XdsError("permissionDenied", `only an authenticated stream may act for ${what}`);
  if (identity.namespace === proxy.namespace && (!account || account === identity.serviceAccount)) return identity;
  const credential = `${identity.namespace}/${identity.serviceAccount}`;
  throw new XdsError("permissionDenied", `${what} is not for the service account of the credential, ${credential}`);
}

function entryFrom(registrant: Registrant, group: ClusterObject | undefined): ClusterObject {
  const { proxy, machine } = registrant;
  const what = `WorkloadGroup ${quote(`${proxy.namespace}/${machine.group}`)}`;
  const problems: Problem[] = [];
  const spec = group && check(workloadGroup, group.spec, problems);
  const { serviceAccount } = checkAccount(registrant, spec?.template.serviceAccount, what);
  if (!spec || problems.some(isError))
    throw new XdsError("failedPrecondition", `${what} ${group ? "is invalid" : "does not exist"}`);
  // That label may hold slashes, which Kubernetes refuses. The node's locality says the same.
  const labels = omit({ ...spec.template.labels, ...spec.metadata?.labels, ...proxy.labels }, ["istio-locality"]);
  const owner = { apiVersion: API_VERSION, kind: "WorkloadGroup", name: machine.group, uid: group.metadata.uid };
  const entry = {
    apiVersion: API_VERSION,
    kind: "WorkloadEntry",
    metadata: {
      name: entryName(registrant),
      namespace: proxy.namespace,
      // Labelled for another revision, the entry would be hidden from the replica that must remove it.
      labels: omit(labels, ["istio.io/rev"]),
      annotations: {
        ...spec.metadata?.annotations,
        [REGISTERED_GROUP]: machine.group,
        ...(machine.probed && { [HEALTH_CHECKED]: "true" }),
      },
      ownerReferences: [{ ...owner, controller: true }],
    },
    spec: {
      ...spec.template,
      address: proxy.addresses[0],
      labels,
      serviceAccount,
      network: machine.network || spec.template.network,
      locality: machine.locality || spec.template.locality,
    },
  };
  const fault = ingest({ value: entry }, DEFAULT_SETTINGS)?.diagnostics.find(isError);
  if (fault) throw new XdsError("invalidArgument", `cannot register ${formatDiagnostic(fault)}`);
  return entry;
}

/**
 * The WorkloadEntry that a stream acts for: the existing one, else a new one from its group. Undefined if the stream
 * names an entry that takes no health reports. Throws an `XdsError` if the stream must be refused.
 */
export function entryFor(
  registrant: Registrant,
  existing: ClusterObject | undefined,
  group: ClusterObject | undefined,
): ClusterObject | undefined {
  const { proxy, machine } = registrant;
  if (machine.group && !existing) return entryFrom(registrant, group);
  const what = `WorkloadEntry ${quote(`${proxy.namespace}/${entryName(registrant)}`)}`;
  if (!existing) throw new XdsError("failedPrecondition", `${what} does not exist`);
  if (!machine.group && existing.metadata.annotations?.[HEALTH_CHECKED] === undefined) return undefined;
  checkAccount(registrant, fieldOf(existing.spec, "serviceAccount"), what);
  checkAccount(registrant, fieldOf(fieldOf(group?.spec, "template"), "serviceAccount"), `the group of ${what}`);
  return existing;
}
