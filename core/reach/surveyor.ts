import { groupBy } from "../base/order.ts";
import { compact } from "../base/records.ts";
import { remembered } from "../base/remembered.ts";
import { answer } from "../explain/answer.ts";
import { nameOf, type Setting } from "../explain/stations.ts";
import type { Explainer } from "../explain/types.ts";
import type { Origin, Source } from "../model/origin.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { type Bearing, bearingOn } from "./bearing.ts";
import { type Cast, castOf, type Member, OUTSIDE } from "./cast.ts";
import { type CallerClass, classesOf } from "./classes.ts";
import { Prober, type Probes } from "./probes.ts";
import { Tally } from "./tally.ts";
import type { Grant, Reach, ReachNode, ReachQuery, ServiceReach } from "./types.ts";

/** Once one service has taken this many requests, each further class of its callers gets only a few. */
const MAX_REQUESTS = 512;
const FEW = 2;

/** Equal grants become one, and of those within the mesh the one with most callers lists none. */
function gathered(inside: readonly (readonly [Grant, string])[], others: readonly Grant[], isWhole: boolean): Grant[] {
  const texts = new Map<Grant, string>();
  const groups = [...groupBy(inside, ([grant]) => remembered(texts, grant, () => JSON.stringify(grant))).values()];
  const grants = groups
    .toSorted((a, b) => b.length - a.length)
    .map((same, index) => (index === 0 && isWhole ? same[0][0] : { ...same[0][0], callers: same.map(([, id]) => id) }));
  return [...grants, ...others];
}

/** Works out who may call whom in one state of a mesh, by explaining a few requests for each class of callers. */
export class Surveyor {
  readonly #mesh: Mesh;
  readonly #explainer: Explainer;
  readonly #locate: (origin: Origin) => Source;
  readonly #cast: Cast;
  readonly #prober = new Prober();
  #spent = 0;
  #spentBefore = 0;
  #sampled = false;

  constructor(setting: Setting, explainer: Explainer) {
    const { mesh, locate } = setting;
    this.#mesh = mesh;
    this.#explainer = explainer;
    this.#locate = locate;
    this.#cast = mesh.read(() => castOf(setting));
  }

  page({ services: ids, after, requests = Infinity }: ReachQuery): Reach {
    const wanted = ids && new Set(ids);
    const { members } = this.#cast;
    const due = members.filter(({ id, host }) => host && (!wanted || wanted.has(id)) && id > (after ?? ""));
    const limit = this.#spent + requests;
    const services: ServiceReach[] = [];
    for (const member of due) {
      if (this.#spent >= limit) break;
      services.push(this.#survey(member));
    }
    return compact({
      nodes: after === undefined && !ids ? members.map((member) => this.#nodeOf(member)) : undefined,
      services,
      next: services.length < due.length ? services.at(-1)!.id : undefined,
    });
  }

  #nodeOf({ origin, service: _service, replicas: _replicas, ...node }: Member): ReachNode {
    return origin ? { ...node, source: this.#locate(origin) } : node;
  }

  #survey(member: Member): ServiceReach {
    const [mesh, cast] = [this.#mesh, this.#cast];
    [this.#spentBefore, this.#sampled] = [this.#spent++, false];
    const bearing = mesh.read(() => bearingOn(mesh, cast, member.host!));
    const others = [...this.#fromGateways(member), ...this.#fromOutside(member, bearing)];
    const inside = this.#fromInside(member, bearing);
    const grants = gathered(inside, others, inside.length === cast.callers.length);
    return this.#sampled ? { id: member.id, grants, sampled: true } : { id: member.id, grants };
  }

  #fromInside(member: Member, bearing: Bearing): [Grant, string][] {
    const asked = new Map<CallerClass, { tally: Tally; grant: Grant | undefined }>();
    const ask = (callers: CallerClass) =>
      remembered(asked, callers, () => {
        const { speaker, named } = callers;
        const probes = this.#prober.direct(member, bearing, named, speaker.origin.namespace);
        const tally = this.#send(new Tally(), probes, nameOf(speaker));
        return { tally, grant: tally.grant };
      });
    const classes = this.#mesh.read(() => classesOf(this.#mesh, bearing, this.#cast.callers));
    const grants: [Grant, string][] = [];
    for (const [{ id }, own] of classes) {
      let { grant } = ask(own[0]!.class);
      if (own.length > 1 && new Set(own.map((it) => JSON.stringify(ask(it.class).grant))).size > 1) {
        const tally = new Tally();
        for (const it of own) tally.merge(ask(it.class).tally, nameOf(it.workload));
        grant = tally.grant;
      }
      if (grant) grants.push([grant, id]);
    }
    return grants;
  }

  #fromOutside(member: Member, bearing: Bearing): Grant[] {
    if (member.kind !== "service") return [];
    const { grant } = this.#send(new Tally(), this.#prober.direct(member, bearing, new Set()), OUTSIDE);
    return grant ? [{ ...grant, callers: [OUTSIDE] }] : [];
  }

  #fromGateways({ host }: Member): Grant[] {
    const byGateway = groupBy(this.#cast.entries.get(host!) ?? [], ({ gateway }) => gateway.id);
    return [...byGateway].flatMap(([id, entries]) => {
      const bearing = this.#mesh.read(() => bearingOn(this.#mesh, this.#cast, host!, [entries[0].subject]));
      const tally = new Tally();
      for (const entry of entries) {
        if (this.#isSpent()) this.#sampled = true;
        if (!this.#isSpent() || !tally.grant) this.#send(tally, this.#prober.through(entry, bearing), OUTSIDE, host);
      }
      return tally.grant ? { ...tally.grant, callers: [id] } : [];
    });
  }

  #isSpent(): boolean {
    return this.#spent - this.#spentBefore >= MAX_REQUESTS;
  }

  #send(tally: Tally, { requests, complete }: Probes, from: string, host?: string): Tally {
    const sent = this.#isSpent() ? requests.slice(0, FEW) : requests;
    this.#sampled ||= !complete || sent.length < requests.length;
    this.#spent += sent.length;
    for (const request of sent) {
      const { explanation } = answer(this.#explainer, { from, ...request });
      if (explanation) tally.add(from, request, explanation, host);
      else this.#sampled = true;
    }
    return tally;
  }
}
