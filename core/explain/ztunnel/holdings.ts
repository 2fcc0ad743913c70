/** What a ztunnel holds, and how it finds things in it. */
import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { ipText } from "../../base/ip.ts";
import { groupBy } from "../../base/order.ts";
import { sharedFields } from "../../render/ztunnel/addresses-messages.ts";
import { type Authorization, AuthorizationSchema } from "../../gen/istio/security/authorization_pb.ts";
import * as api from "../../gen/istio/workload/workload_pb.ts";
import type { Origin, Source } from "../../model/origin.ts";
import { allResources, findResource, type Layer, type Layers, type Resource } from "../../model/resource.ts";
import type { Workload } from "../../model/workload.ts";
import { instanceOf, traitsOf } from "../../resolve/ambient/workloads.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { cached } from "../decoding.ts";
import { isInRange } from "../matchers.ts";
import { audienceOf, audiencesOf, type Guarded } from "./policy.ts";

export interface Ztunnel {
  /** For who is who, and for attribution. */
  readonly mesh: Mesh;
  readonly locate: (origin: Origin) => Source;
  readonly addresses: Layers;
  readonly authorizations: Layers;
}

/** A decoded resource, with the one that it was made from. */
export type Held<T> = T & { readonly origin: Origin | undefined };

const addressIn = cached(({ parts, origins: [origin] }: Resource) => {
  const { workload, service } = fromBinary(api.AddressSchema, concatBytes(...parts));
  return { workload: workload && { ...workload, origin }, service: service && { ...service, origin } };
});

const policyIn = cached(({ parts, origins: [origin] }: Resource): Held<Authorization> => ({
  ...fromBinary(AuthorizationSchema, concatBytes(...parts)),
  origin,
}));

/** Looks rows up under any of their keys. A layer is indexed once, however long it stands. */
function indexed<T>(rowOf: (resource: Resource) => T | undefined, keysOf: (row: T) => readonly string[]) {
  const indexOf = cached((layer: Layer) => {
    const rows = allResources([layer]).flatMap((resource) => rowOf(resource) ?? []) as T[];
    return groupBy(
      rows.flatMap((row) => keysOf(row).map((key) => ({ key, row }))),
      ({ key }) => key,
    );
  });
  return (layers: Layers, key: string): T[] =>
    layers.flatMap(
      (layer) =>
        indexOf(layer)
          .get(key)
          ?.map(({ row }) => row) ?? [],
    );
}

const RANGES = "";
const { HOST_NETWORK } = api.NetworkMode;

const workloadIn = (resource: Resource) => addressIn(resource).workload;
const serving = indexed(workloadIn, ({ services }) => Object.keys(services));
const workloadsAt = indexed(workloadIn, ({ addresses, network, networkMode }) =>
  networkMode === HOST_NETWORK ? [] : addresses.map((address) => `${network}/${ipText(address)}`),
);
const servicesUnder = indexed(
  (resource) => addressIn(resource).service,
  ({ addresses }) => [
    ...new Set(
      addresses.map(({ network, address, length }) =>
        length === undefined ? `${network}/${ipText(address)}` : RANGES,
      ),
    ),
  ],
);
const policiesUnder = indexed(policyIn, (policy) => [audienceOf(policy)]);

export const serviceKey = ({ namespace, hostname }: Pick<api.Service, "namespace" | "hostname">): string =>
  `${namespace}/${hostname}`;

const named = ({ addresses }: Ztunnel, name: string) => {
  const resource = findResource(addresses, name);
  return resource && addressIn(resource);
};

export const serviceNamed = (ztunnel: Ztunnel, key: string): Held<api.Service> | undefined =>
  named(ztunnel, key)?.service;

/** For one that ztunnel is not told of, such as a pod with no address yet, it is what ztunnel would be told. */
export function recordOf(ztunnel: Ztunnel, workload: Workload): api.Workload {
  const { mesh } = ztunnel;
  const uid = instanceOf(mesh, workload)?.uid;
  const sent = uid === undefined ? undefined : named(ztunnel, uid)?.workload;
  return sent ?? fromBinary(api.WorkloadSchema, sharedFields(traitsOf(mesh, workload, [])).piece.bytes);
}

export const endpointsOf = ({ addresses }: Ztunnel, service: api.Service): Held<api.Workload>[] =>
  serving(addresses, serviceKey(service));

const best = <T>(rows: readonly T[], score: (row: T) => number): T | undefined =>
  rows.toSorted((a, b) => score(b) - score(a))[0];

/** Of several at one address, a pod wins, and then one that takes HBONE. */
export const workloadAt = ({ addresses }: Ztunnel, network: string, address: string): Held<api.Workload> | undefined =>
  best(
    workloadsAt(addresses, `${network}/${address}`),
    ({ uid, tunnelProtocol }) =>
      2 * Number(uid.includes("//Pod/")) + Number(tunnelProtocol === api.TunnelProtocol.HBONE),
  );

/** The caller's own namespace wins, then the narrowest range, then the service that a host stands for by default. */
function chosen(
  services: Held<api.Service>[],
  caller: api.Workload,
  width: (service: api.Service) => number = () => 0,
) {
  const visible = services.filter(
    (it) => width(it) >= 0 && (it.visibility === api.Service_Visibility.PUBLIC || it.namespace === caller.namespace),
  );
  return best(visible, (it) => 1000 * Number(it.namespace === caller.namespace) + 2 * width(it) + Number(it.canonical));
}

export function serviceAt({ addresses }: Ztunnel, caller: api.Workload, ip: string): Held<api.Service> | undefined {
  const covering = ({ network, address, length = -1 }: api.NetworkAddress) =>
    network === caller.network && isInRange({ addressPrefix: ipText(address), prefixLen: length }, ip) ? length : -1;
  return (
    chosen(servicesUnder(addresses, `${caller.network}/${ip}`), caller) ??
    chosen(servicesUnder(addresses, RANGES), caller, (it) => Math.max(...it.addresses.map(covering)))
  );
}

export const policiesFor = ({ authorizations }: Ztunnel, workload: Guarded): Held<Authorization>[] =>
  audiencesOf(workload).flatMap((audience) => policiesUnder(authorizations, audience));
