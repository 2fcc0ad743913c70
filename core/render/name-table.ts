/** The agent takes its table whole, so that is one resource, joined from a piece for each host. */
import { dequal } from "dequal";
import { type NameTable_NameInfoSchema, NameTableSchema } from "../gen/istio/networking/nds/v1/nds_pb.ts";
import { deriveEach, type Entry } from "../graph/each.ts";
import { derive } from "../graph/graph.ts";
import type { Layers } from "../model/resource.ts";
import { anyoneIn, buildsOnAnyone, type Scope } from "../resolve/caller.ts";
import { destinations } from "../resolve/destinations.ts";
import type { Families } from "../resolve/dialect.ts";
import { type DnsName, dnsNamesOf } from "../resolve/dns-names.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { type Init, type Piece, piece, resource } from "./encoding.ts";
import { layerOf } from "./layers.ts";
import { NO_LAYERS } from "./renderer.ts";

const encoded = derive((mesh: Mesh, names: readonly DnsName[]): Piece => {
  mesh.encoded.names++;
  const entries = names.map(({ name, addresses, short }) => {
    const origin = short
      ? { registry: "Kubernetes", shortname: short.name, namespace: short.namespace }
      : { registry: "External" };
    return [name, { ips: [...addresses], ...origin }] as [string, Init<typeof NameTable_NameInfoSchema>];
  });
  return piece(NameTableSchema, { table: Object.fromEntries(entries) });
});

/** For a scope that builds on ANYONE, only the hosts that differ. Null takes one away. */
const piecesByHost = deriveEach(
  (mesh: Mesh, scope: Scope, _families: Families) => destinations(mesh, scope),
  (mesh, { shared }, host, scope, families): Entry<Piece | null>[] => {
    const own = dnsNamesOf(mesh, scope, host, families);
    if (dequal(own, shared ? dnsNamesOf(mesh, anyoneIn(scope.cluster), host, families) : [])) return [];
    return [[host, own.length > 0 ? encoded(mesh, own) : null]];
  },
);

const tableOf = derive((mesh: Mesh, scope: Scope, families: Families): Layers => {
  let pieces = piecesByHost(mesh, scope, families);
  if (buildsOnAnyone(scope)) {
    const anyone = anyoneIn(scope.cluster);
    if (pieces.size === 0) return tableOf(mesh, anyone, families);
    pieces = piecesByHost(mesh, anyone, families).with(pieces.entries());
  }
  return [
    layerOf([
      resource(
        "",
        pieces.values().filter((it) => it !== null),
      ),
    ]),
  ];
});

export const nameLayers = (mesh: Mesh, { scope, dialect: { ipv6, dualStack } }: View): Layers =>
  scope.capturesDns ? tableOf(mesh, scope, { ipv6, dualStack }) : NO_LAYERS;
