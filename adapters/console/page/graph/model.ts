import type { Access, Encryption, Grant, ReachNode, ServiceReach } from "../types.ts";

/** What holds between two sets of nodes. */
export interface Summary {
  readonly access: Access;
  readonly encryption?: Encryption;
}

export const styleOf = ({ access, encryption }: Summary): string => `${access} ${encryption}`;

export const mayPass = ({ access }: Summary): boolean => access !== "denied" && access !== "unreachable";

export const isMeshCaller = ({ kind, workloads }: ReachNode): boolean =>
  workloads.length > 0 && kind !== "gateway" && kind !== "outside";

/** Partly allowed also stands for some pairs and not others. */
export function summarise(grants: Iterable<Summary>): Summary | undefined {
  const all = [...new Set(grants)];
  if (all.length === 0) return undefined;
  const accesses = new Set(all.map(({ access }) => access));
  const encryptions = new Set(all.flatMap(({ encryption }) => encryption ?? []));
  const has = (...some: Access[]) => some.some((access) => accesses.has(access));
  const isPartly = has("partly") || (has("allowed") && has("denied", "unreachable"));
  return {
    access: isPartly ? "partly" : ((["unknown", "denied"] as const).find((it) => has(it)) ?? all[0]!.access),
    encryption: encryptions.size > 1 ? "mixed" : [...encryptions][0],
  };
}

/** A service with exceptions still counts as open to any workload if they are few among this many. */
const CROWD = 8;

/** One service's grants, by caller. */
export class Door {
  readonly named: ReadonlyMap<string, Grant>;
  readonly rest: Grant | undefined;
  readonly reach: ServiceReach;

  constructor(reach: ServiceReach) {
    this.reach = reach;
    this.named = new Map(reach.grants.flatMap((grant) => grant.callers?.map((id) => [id, grant] as const) ?? []));
    this.rest = reach.grants.find(({ callers }) => !callers);
  }

  grantTo(caller: ReachNode): Grant | undefined {
    return this.named.get(caller.id) ?? (isMeshCaller(caller) ? this.rest : undefined);
  }
}

/** Who may call whom, as far as it has been fetched. */
export class Reachability {
  readonly nodes: readonly ReachNode[];
  readonly byId: ReadonlyMap<string, ReachNode>;
  readonly byNamespace: ReadonlyMap<string, readonly ReachNode[]>;
  readonly callers: readonly ReachNode[];
  /** Those that can be called. */
  readonly services: readonly ReachNode[];
  readonly doors: ReadonlyMap<string, Door>;
  readonly #meshCallers: number;

  constructor(nodes: readonly ReachNode[], doors: ReadonlyMap<string, Door>) {
    this.nodes = nodes;
    this.doors = doors;
    this.byId = new Map(nodes.map((node) => [node.id, node]));
    this.byNamespace = Map.groupBy(
      nodes.filter(({ kind }) => kind !== "outside"),
      ({ namespace }) => namespace,
    );
    this.callers = nodes.filter(({ workloads }) => workloads.length > 0);
    this.services = nodes.filter(({ host }) => host !== undefined);
    this.#meshCallers = nodes.filter(isMeshCaller).length;
  }

  with(service: ServiceReach | undefined): Reachability {
    return service ? new Reachability(this.nodes, new Map(this.doors).set(service.id, new Door(service))) : this;
  }

  grant(caller: ReachNode, service: ReachNode): Grant | undefined {
    return this.doors.get(service.id)?.grantTo(caller);
  }

  /** The grant that all of the mesh has, or nearly all, if that lets something through. */
  openGrant(service: ReachNode): Grant | undefined {
    const door = this.doors.get(service.id);
    if (!door?.rest || !mayPass(door.rest)) return undefined;
    const named = [...door.named].filter(([id]) => this.byId.has(id) && isMeshCaller(this.byId.get(id)!));
    const rest = this.#meshCallers - named.length;
    const isOpen = named.every(([, grant]) => mayPass(grant)) || rest >= CROWD + 3 * named.length;
    return isOpen ? door.rest : undefined;
  }

  /** A service's calls to itself count only where there are no others. */
  between(callers: readonly ReachNode[], services: readonly ReachNode[]): Summary | undefined {
    const grants = new Set<Grant>();
    for (const service of services) {
      const door = this.doors.get(service.id);
      for (const caller of door ? callers : []) {
        const grant = (caller !== service || callers.length === 1) && door!.grantTo(caller);
        if (grant) grants.add(grant);
      }
    }
    return summarise(grants);
  }
}
