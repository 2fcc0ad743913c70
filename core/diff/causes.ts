import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import type { Explanation, Step } from "../explain/types.ts";
import { fieldOf, locate } from "../ingest/locate.ts";
import { type Origin, refKey } from "../model/origin.ts";
import { type Edit, editsOf } from "./edits.ts";
import { type Both, onBoth, type Side } from "./sides.ts";
import type { Citation, ResourceChange } from "./types.ts";

type Suspect = readonly [side: 0 | 1, origin: Origin];

const isWithin = (field: string, outer: string) =>
  field.startsWith(outer) && (field.length === outer.length || ".[".includes(field[outer.length]!));

/** The fields that say where a resource applies. They explain why it decides a request in only one of the meshes. */
const REACH = new Set([
  "selector",
  "workloadSelector",
  "targetRef",
  "targetRefs",
  "parentRefs",
  "gateways",
  "exportTo",
]);
const changesReach = ([from, to]: Edit) => REACH.has(`${(to ?? from)![1]}`);

const suspectsIn = (side: 0 | 1, steps: readonly Step[]): Suspect[] =>
  steps.flatMap(({ source, nearest }) =>
    [nearest?.source, source].flatMap((it): Suspect[] => (it ? [[side, it]] : [])),
  );

/** What ends either path, where the verdict changes, and then the steps from where the two paths part. */
function suspectsOf([before, after]: Both<Explanation>): Suspect[] {
  const keyOf = ({ at, decision, source }: Step) => `${at} ${decision} ${source && refKey(source)}`;
  const only = (own: Explanation, other: Explanation) => {
    const shared = new Set(other.steps.map(keyOf));
    return own.steps.filter((step) => !shared.has(keyOf(step)));
  };
  const [gone, come] = [only(before, after), only(after, before)];
  const ends = ({ verdict }: Step) =>
    before.verdict !== after.verdict && verdict !== undefined && verdict !== "allowed";
  const stages = new Set(gone.filter(ends).map(({ stage }) => stage));
  return [
    ...suspectsIn(1, [...come.filter(ends), ...come.filter(({ stage }) => stages.has(stage))]),
    ...suspectsIn(0, gone.filter(ends)),
    ...suspectsIn(1, come),
    ...suspectsIn(0, gone),
    ...suspectsIn(1, after.steps),
    ...suspectsIn(0, before.steps),
  ];
}

/** The resources that differ in something that Luff reads, and which of their lines is behind a changed outcome. */
export class Causes {
  readonly changed: ReadonlySet<string>;
  readonly #sides: Both<Side>;
  readonly #edits = new Map<string, Edit[]>();
  readonly #citations = new Map<string, Citation>();

  constructor(sides: Both<Side>) {
    this.#sides = sides;
    const [{ resources: old }, { resources: next }] = sides;
    const differs = (key: string) => !dequal(old.get(key)?.facts ?? {}, next.get(key)?.facts ?? {});
    this.changed = new Set(sortedSet([...old.keys(), ...next.keys()].filter(differs)));
  }

  resources(): ResourceChange[] {
    return Array.from(this.changed, (key) => {
      const [old, next] = onBoth(this.#sides, ({ resources }) => resources.get(key));
      const change = !old ? "added" : !next ? "removed" : "changed";
      return { change, ...this.#cite(next ? 1 : 0, (next ?? old)!.ref) };
    });
  }

  /** `others` may bear on the request though no step names them, as a workload's labels do. */
  of(explanations: Both<Explanation>, others: () => readonly Origin[]): Citation | undefined {
    const isChanged = (origin: Origin) => this.changed.has(refKey(origin));
    const suspects = suspectsOf(explanations).filter(([, origin]) => isChanged(origin));
    const isOnBoth = (key: string) =>
      new Set(suspects.flatMap(([side, it]) => (refKey(it) === key ? side : []))).size > 1;
    for (const suspect of suspects) {
      const [, resource] = suspect;
      const reach = isOnBoth(refKey(resource)) ? undefined : this.#editsOf(refKey(resource)).find(changesReach);
      const citation = reach ? this.#citeEdit(resource, reach) : this.#editAt(suspect);
      if (citation) return citation;
    }
    const origin = suspects[0]?.[1] ?? others().find(isChanged);
    const key = origin ? refKey(origin) : this.changed.size === 1 ? [...this.changed][0] : undefined;
    if (key === undefined) return undefined;
    const side = this.#sides[1].resources.has(key) ? 1 : 0;
    const { ref } = this.#sides[side].resources.get(key)!;
    const [edit] = this.#editsOf(key);
    return edit ? this.#citeEdit(ref, edit) : this.#cite(side, ref);
  }

  #editAt([side, origin]: Suspect): Citation | undefined {
    const edits = this.#editsOf(refKey(origin));
    if (edits.length === 0) return this.#cite(side, origin);
    const { field = "spec" } = origin;
    const fieldAt = (edit: Edit) => edit[side] && fieldOf(edit[side]);
    const inner = edits.find((edit) => isWithin(fieldAt(edit) ?? "", field));
    if (inner) return this.#citeEdit(origin, inner);
    return edits.some((edit) => edit[side] && isWithin(field, fieldAt(edit)!)) ? this.#cite(side, origin) : undefined;
  }

  #editsOf(key: string): Edit[] {
    return remembered(this.#edits, key, () => {
      const [old, next] = onBoth(this.#sides, ({ resources }) => resources.get(key)?.place);
      return old && next ? editsOf([old, next]) : [];
    });
  }

  #citeEdit(origin: Origin, [from, to]: Edit): Citation {
    return this.#cite(to ? 1 : 0, { ...origin, field: fieldOf((to ?? from)!) });
  }

  #cite(side: 0 | 1, { field, ...ref }: Origin): Citation {
    return remembered(this.#citations, `${side} ${refKey(ref)} ${field}`, () => {
      const written = this.#sides[side].resources.get(refKey(ref));
      const source = written ? locate(written.place, { ...written.ref, field }) : { ...ref, field };
      return { side: side ? "new" : "old", source };
    });
  }
}
