/** Sorts callers into classes that a host cannot tell apart, so that one of each is tried. */
import { dequal } from "dequal";
import { canonicalIp } from "../base/ip.ts";
import { groupBy, sortedSet, uniqueBy } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import type { Trie } from "../base/trie.ts";
import type { Exemplar } from "../examples/requests.ts";
import type { MeshRequest } from "../explain/types.ts";
import type { Condition } from "../model/authorization.ts";
import type { Entity } from "../model/origin.ts";
import type { Scope } from "../resolve/caller.ts";
import { destinations, type ScopedDestination } from "../resolve/destinations.ts";
import { scopeOf } from "../resolve/scope.ts";
import { sidecarFor } from "../resolve/sidecars.ts";
import { namespaceOf } from "../resolve/topology.ts";
import { type Atlas, guardsOf } from "./atlas.ts";
import { type Account, addressClasses, addressesIn, blocksOf, Identities, OTHER, pathOf } from "./identities.ts";
import type { Member } from "./members.ts";
import { type Both, onBoth } from "./sides.ts";
import type { Target } from "./targets.ts";

export const OUTSIDE = "outside";

type Sender = Pick<MeshRequest, "from" | "via" | "serviceAccount" | "sourceAddress">;

export interface CallerClass {
  readonly names: readonly string[];
  /** The one that is tried. */
  readonly senders: Both<Sender>;
  /** What may have changed about it. */
  readonly rows: readonly Entity[];
}

/** All that tells a workload from others as a caller, in one mesh. */
interface Face {
  readonly account: string;
  readonly scope: Scope;
  /** Numbers that stand for its scope, and for its kind of proxy with all that bears on every request of its. */
  readonly view: number;
  readonly manner: number;
  readonly rows: readonly Entity[];
}

interface Client {
  readonly member: Member;
  /** Undefined in the old mesh for a workload that is new. */
  readonly faces: readonly [Face | undefined, Face];
  readonly isChanged: boolean;
}

const accountOf = ({ placed, workload }: Member): Account => ({
  namespace: placed.namespace,
  name: workload.serviceAccount || "default",
});

const imagined = ({ namespace, name }: Account): Sender => ({ from: `${namespace}/${name}`, serviceAccount: name });

/** Offline, a template's address is made up. */
const addressOf = ({ workload: { type, addresses } }: Member) =>
  type === "template" ? undefined : canonicalIp(addresses[0] ?? "");

export class Callers {
  /** The names of every workload that calls. */
  readonly everyone: readonly string[];
  readonly #atlases: Both<Atlas>;
  readonly #exemplar: Exemplar;
  readonly #clients: readonly Client[];
  readonly #distinct: readonly Client[];
  readonly #changed: readonly Client[];
  readonly #numbers = new Map<string, number>();
  readonly #known = onBoth([0, 0], () => new Map<number, Trie<ScopedDestination>>());
  readonly #destinations = new Map<ScopedDestination, number>();

  constructor(atlases: Both<Atlas>, exemplar: Exemplar) {
    this.#atlases = atlases;
    this.#exemplar = exemplar;
    const calls = ({ kind }: Member) => kind !== "gateway" && kind !== "waypoint";
    this.#clients = [...atlases[1].members.values()].filter(calls).map((member) => {
      const old = atlases[0].members.get(member.name);
      const faces = [old && this.#faceOf(atlases[0], old), this.#faceOf(atlases[1], member)] as const;
      return { member, faces, isChanged: old !== undefined && !dequal(faces[0], faces[1]) };
    });
    const keyOf = ({ member, faces }: Client) =>
      `${member.label} ${faces.map((it) => it && [it.account, it.view, it.manner]).join()}`;
    this.#distinct = uniqueBy(this.#clients, keyOf);
    this.#changed = this.#distinct.filter(({ isChanged }) => isChanged);
    this.everyone = sortedSet(this.#distinct.map(({ member }) => member.label));
  }

  get anyChanged(): boolean {
    return this.#changed.length > 0;
  }

  /** Where nothing on the way has changed, only the callers that have, and that now look different from there. */
  classesFor(target: Target, conditions: readonly Condition[], isChanged: boolean): CallerClass[] {
    const blocks = blocksOf(conditions);
    const addresses = addressesIn(blocks);
    const located = (own: CallerClass): CallerClass[] =>
      addresses.map((sourceAddress) => ({ ...own, senders: onBoth(own.senders, (it) => ({ ...it, sourceAddress })) }));
    const alone = (name: string, sender: Sender): CallerClass => ({
      names: [name],
      senders: [sender, sender],
      rows: [],
    });
    const outside = alone(OUTSIDE, { from: OUTSIDE, via: target.via });
    if (target.via) return isChanged ? [outside, ...located(outside)] : [];

    const identities = new Identities(this.#exemplar, conditions);
    const placeOf = addressClasses(blocks);
    const keysOf = this.#keysAt(target, identities);
    const clients = !isChanged ? this.#changed : blocks.length > 0 ? this.#clients : this.#distinct;
    const keyed = clients.flatMap((client) => {
      const [before, after] = keysOf(client);
      const address = blocks.length > 0 ? addressOf(client.member) : undefined;
      return isChanged || before !== after ? { client, key: `${before} ${after} ${address && placeOf(address)}` } : [];
    });
    const known = [...groupBy(keyed, ({ key }) => key).values()].flatMap((alike) => {
      const { member, faces } = alike[0].client;
      const sender = { from: member.name };
      const own: CallerClass = {
        names: alike.map(({ client }) => client.member.label),
        senders: [faces[0] ? sender : imagined(accountOf(member)), sender],
        rows: [member.workload, ...faces.flatMap((it) => it?.rows ?? []), ...this.#surroundings(member)],
      };
      return addressOf(member) ? [own] : [own, ...located(own)];
    });
    if (!isChanged) return known;

    const meshed = clients.filter(({ member }) => member.kind !== "none");
    const taken = new Set(meshed.map(({ faces }) => identities.classOf(faces[1].account)));
    const absent = identities.accounts().filter((account) => !taken.has(identities.classOf(pathOf(account))));
    const isServed = target.ways.some((way) => [...way.values()][0]!.site.hasWorkloads);
    const strangers = [
      ...absent.map((it) => alone(`${it.namespace}/sa/${it.name}`, imagined(it))),
      ...(isServed ? [outside] : []),
    ];
    return [...known, ...strangers.flatMap((own) => [own, ...located(own)])];
  }

  #keysAt({ ways }: Target, identities: Identities): (client: Client) => Both<string> {
    const stops = ways.flatMap((way) => [...way.values()]);
    const hosts = sortedSet(
      stops.flatMap(({ host, site, routeSets }) => [
        host,
        ...site.services.map((it) => it.host),
        ...routeSets.flatMap((it) => it.hosts.filter((name) => name.startsWith("*"))),
      ]),
    );
    const byNode = stops.some(({ site }) => site.services.some(({ nodeLocal }) => nodeLocal));
    const seen = onBoth([0, 0], () => new Map<number, string>());
    return ({ member, faces }) =>
      onBoth(faces, (face, side) => {
        if (!face) return "";
        const known = remembered(seen[side], face.view, () =>
          hosts.map((host) => this.#knowledge(side, face, host)).join(),
        );
        return `${face.manner} ${known} ${identities.classOf(face.account)} ${byNode && member.workload.nodeName}`;
      });
  }

  /** Equal for scopes that know the same of a host. */
  #knowledge(side: 0 | 1, { view, scope }: Face, host: string): number | string {
    const own = remembered(this.#known[side], view, () => destinations(this.#atlases[side].mesh, scope)).get(host);
    if (!own) return scope.sidecar === undefined ? "shared" : "none";
    return remembered(this.#destinations, own, () => this.#numberOf({ ...own.own, asked: undefined }));
  }

  #faceOf({ mesh }: Atlas, member: Member): Face {
    const { kind, placed } = member;
    const scope = scopeOf(mesh, placed);
    const sidecar = member.proxy ? sidecarFor(mesh, placed) : undefined;
    const extensions = kind === "sidecar" ? guardsOf(mesh, placed).extensions : [];
    const listeners =
      sidecar?.egress.flatMap((it) => (it.port || it.bind || !it.captured ? { ...it, hosts: [] } : [])) ?? [];
    return {
      account: pathOf(accountOf(member)),
      scope,
      view: this.#numberOf(scope),
      manner: this.#numberOf([
        kind,
        member.workload.injection,
        scope.cluster,
        sidecar?.unknownTraffic,
        listeners,
        extensions.map((it) => this.#numberOfRow(it)),
      ]),
      rows: [...(sidecar ? [sidecar] : []), ...extensions],
    };
  }

  #surroundings({ workload }: Member): Entity[] {
    return this.#atlases.flatMap(({ mesh }) => namespaceOf(mesh, workload.origin) ?? []);
  }

  readonly #rows = new Map<Entity, number>();

  #numberOfRow(row: Entity): number {
    return remembered(this.#rows, row, () => this.#numberOf(row));
  }

  #numberOf(value: unknown): number {
    return remembered(this.#numbers, JSON.stringify(value), () => this.#numbers.size);
  }
}

/** `*` where that is shorter. It takes in those that stand for every account that no rule names. */
export function spelled(
  names: Iterable<string>,
  everyone: readonly string[],
): { callers: string[]; except?: string[] } {
  const listed = new Set(names);
  const except = everyone.filter((name) => !listed.has(name));
  if (everyone.length < 3 || except.length * 3 > everyone.length) return { callers: sortedSet(listed) };
  for (const name of [...everyone, `${OTHER}/sa/${OTHER}`]) listed.delete(name);
  return { callers: ["*", ...sortedSet(listed)], ...(except.length > 0 && { except }) };
}
