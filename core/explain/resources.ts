/** Reads rendered resources. Of a large one, only the part that a request touches is decoded, and only once. */
import { type DescField, fromBinary } from "@bufbuild/protobuf";
import { getTextEncoding } from "@bufbuild/protobuf/wire";
import { ClusterSchema } from "../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { TypedExtensionConfigSchema } from "../gen/envoy/config/core/v3/core_pb.ts";
import { ClusterLoadAssignmentSchema } from "../gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { FilterChainSchema, type Listener, ListenerSchema } from "../gen/envoy/config/listener/v3/listener_pb.ts";
import {
  type RouteConfiguration,
  RouteConfigurationSchema,
  type VirtualHost,
  VirtualHostSchema,
} from "../gen/envoy/config/route/v3/route_pb.ts";
import type { Origin } from "../model/origin.ts";
import type { Resource } from "../model/resource.ts";
import { once } from "../render/encoding.ts";
import { fieldsOf, joined } from "../render/envoy/patches/wire.ts";
import { concatBytes } from "@noble/hashes/utils.js";
import { cached } from "./decoding.ts";

/** Sets the items of one list apart from a part's other fields. Resources share parts, and so this work. */
const splitter = <Item>(list: () => DescField, itemOf: (bytes: Uint8Array) => Item) =>
  cached((part: Uint8Array) => {
    const fields = fieldsOf(part);
    const { number: listed } = list();
    return {
      rest: joined(fields.filter(({ number }) => number !== listed)),
      items: fields.filter(({ number }) => number === listed).map(({ value }) => itemOf(value)),
    };
  });

const chainsIn = splitter(
  () => ListenerSchema.field.filterChains,
  (bytes) => fromBinary(FilterChainSchema, bytes),
);

export const listenerIn = cached(({ parts }: Resource): Listener => {
  const split = parts.map(chainsIn);
  const head = fromBinary(ListenerSchema, concatBytes(...split.map(({ rest }) => rest).filter((it) => it.length > 0)));
  return { ...head, filterChains: split.flatMap(({ items }) => items) };
});

interface Host {
  readonly domains: readonly string[];
  readonly decoded: () => VirtualHost;
}

export interface RouteTable {
  /** Its virtual hosts are in `hosts`. */
  readonly head: RouteConfiguration;
  /** By domain, in lower case. */
  readonly hosts: ReadonlyMap<string, () => VirtualHost>;
}

const hostsIn = splitter(
  () => RouteConfigurationSchema.field.virtualHosts,
  (bytes): Host => ({
    domains: fieldsOf(bytes)
      .filter(({ number }) => number === VirtualHostSchema.field.domains.number)
      .map(({ value }) => getTextEncoding().decodeUtf8(value)),
    decoded: once(() => fromBinary(VirtualHostSchema, bytes)),
  }),
);

function tableOf(head: RouteConfiguration, all: readonly Host[]): RouteTable {
  const hosts = new Map<string, () => VirtualHost>();
  for (const { domains, decoded } of all) for (const domain of domains) hosts.set(domain.toLowerCase(), decoded);
  return { head, hosts };
}

export const tableIn = cached(({ parts }: Resource): RouteTable => {
  const split = parts.map(hostsIn);
  const head = concatBytes(...split.map(({ rest }) => rest).filter((it) => it.length > 0));
  return tableOf(
    fromBinary(RouteConfigurationSchema, head),
    split.flatMap(({ items }) => items),
  );
});

export const inlineTable = cached((table: RouteConfiguration) =>
  tableOf(
    table,
    table.virtualHosts.map((host) => ({ domains: host.domains, decoded: () => host })),
  ),
);

export const clusterIn = cached(({ parts }: Resource) => fromBinary(ClusterSchema, concatBytes(...parts)));
export const assignmentIn = cached(({ parts }: Resource) =>
  fromBinary(ClusterLoadAssignmentSchema, concatBytes(...parts)),
);
export const extensionIn = cached(({ parts }: Resource) =>
  fromBinary(TypedExtensionConfigSchema, concatBytes(...parts)),
);

/** The last patch that touched it. */
export const patchOf = (resource: Resource | undefined): Origin | undefined =>
  resource?.origins.findLast(({ kind }) => kind === "EnvoyFilter");
