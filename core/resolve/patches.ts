import { RE2JS } from "re2js";
import { matches } from "../base/labels.ts";
import { derive } from "../graph/graph.ts";
import type { EnvoyFilter, Patch, ProxyMatch } from "../model/envoy-filter.ts";
import { byAge } from "../model/origin.ts";
import type { Proxy } from "../model/proxy.ts";
import { attached, type Subject } from "./attachment.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";

export type PatchRef = readonly [filter: string, index: number];

/** The EnvoyFilter patches that may apply to a proxy, in the order that they do. */
export type Patches = readonly PatchRef[];

/** It keeps its identity, and so what was made with it, while the rest of its filter changes. */
export const patchAt = derive((mesh: Mesh, [id, index]: PatchRef) => mesh.envoyFilters.get(id)?.patches[index]);

/** By priority, then the root namespace's first, then by age. */
export function filtersFor(mesh: Mesh, subject: Subject): EnvoyFilter[] {
  const { rootNamespace } = meshConfig(mesh);
  const local = ({ origin }: EnvoyFilter) => Number(origin.namespace !== rootNamespace);
  return attached(mesh, mesh.envoyFilters, subject).toSorted(
    (a, b) => a.priority - b.priority || local(a) - local(b) || byAge(a, b),
  );
}

export const patchesOf = (filters: readonly EnvoyFilter[], applies: (patch: Patch) => boolean): Patches =>
  filters.flatMap(({ id, patches }) => patches.flatMap((patch, at): Patches => (applies(patch) ? [[id, at]] : [])));

const isVersion = derive((_: Mesh, pattern: string, version: string) => RE2JS.compile(pattern).matcher(version).find());

const isProxy = (mesh: Mesh, { version, metadata }: ProxyMatch, proxy: Proxy): boolean =>
  matches(metadata, proxy.metadata ?? {}) && (!version || (!!proxy.version && isVersion(mesh, version, proxy.version)));

export function patchesFor(mesh: Mesh, placed: Placed): Patches {
  if (placed.proxy.role === "grpc") return [];
  return patchesOf(filtersFor(mesh, placed), ({ proxy }) => !proxy || isProxy(mesh, proxy, placed.proxy));
}
