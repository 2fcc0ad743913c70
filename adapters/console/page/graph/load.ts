import type { Api } from "../api.ts";
import type { Load } from "../live.ts";
import type { Reach } from "../types.ts";
import { byName } from "../words.ts";
import { Door, Reachability } from "./model.ts";

/** A layout for each page would take longer than the pages do. */
const SHOW_MS = 1000;

/** Fetches page after page. What is known already stays up until it is replaced. */
export function reachLoader(api: Api): Load<Reachability> {
  const doors = new Map<string, Door>();
  const keep = ({ services }: Reach) => services.forEach((service) => doors.set(service.id, new Door(service)));

  return async (signal, show) => {
    let page = await api.reach({}, signal);
    keep(page);
    const nodes = page.nodes!.toSorted((a, b) => byName(a.namespace, b.namespace) || byName(a.name, b.name));
    const ids = new Set(nodes.map(({ id }) => id));
    for (const id of doors.keys()) if (!ids.has(id)) doors.delete(id);
    const known = () => new Reachability(nodes, new Map(doors));

    for (let shownAt = -Infinity; page.next; keep(page)) {
      if (performance.now() - shownAt > SHOW_MS) {
        show(known());
        shownAt = performance.now();
      }
      page = await api.reach({ after: page.next }, signal);
    }
    return known();
  };
}
