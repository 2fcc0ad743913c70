import { fromBinary, toJson } from "@bufbuild/protobuf";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { ipText } from "../../base/ip.ts";
import { AddressSchema, ServiceSchema, WorkloadSchema } from "../../gen/istio/workload/workload_pb.ts";
import type { Resource } from "../../model/resource.ts";
import { resourceToJson, ztunnelSnapshotOf } from "../../render/snapshot.ts";
import type { Inspected } from "./connection.ts";

const spelled = (address: Uint8Array) => utf8ToBytes(ipText(address));

/** As on istiod's page, the base64 of an address is that of its text. */
function readable({ parts }: Resource) {
  const { workload, service } = fromBinary(AddressSchema, concatBytes(...parts));
  if (workload) workload.addresses = workload.addresses.map(spelled);
  for (const it of [...(service?.addresses ?? []), (workload ?? service)?.waypoint?.address]) {
    if (it) it.address = spelled(it.address);
  }
  return { workload, service };
}

export function ambientPage({ mesh }: Inspected): object {
  const { addresses, authorizations } = mesh.read(() => ztunnelSnapshotOf(mesh, undefined));
  const decoded = addresses.map(readable);
  return {
    workloads: decoded.flatMap(({ workload }) => (workload ? [toJson(WorkloadSchema, workload)] : [])),
    services: decoded.flatMap(({ service }) => (service ? [toJson(ServiceSchema, service)] : [])),
    policies: authorizations.map((policy) => resourceToJson("authorizations", policy)),
  };
}
