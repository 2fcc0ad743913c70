import type { Api } from "../api.ts";
import type { Load } from "../live.ts";
import type { Reach } from "../types.ts";
import { byName } from "../words.ts";
import { Door, Reachability } from "./model.ts";

/** A layout for each page would take longer than the pages do. */
const SHOW_MS = 700;

/** Fetches page after page, the service in focus first. What is known already stays up until it is replaced. */
export function reachLoader(api: Api, focus: () => string | null): Load<Reachability> {
  const doors = new Map<string, Door>();
  const keep = ({ services }: Reach) => services.forEach((service) => doors.set(service.id, new Door(service)));

  return async (signal, show) => {
    let page = await api.reach({}, signal);
    keep(page);
    const nodes = page.nodes!.toSorted((a, b) => byName(a.namespace, b.namespace) || byName(a.name, b.name));
    const ids = new Set(nodes.map(({ id }) => id));
    for (const id of doors.keys()) if (!ids.has(id)) doors.delete(id);
    const known = () => new Reachability(nodes, new Map(doors));

    let [shownAt, hurried] = [-Infinity, ""];
    while (page.next) {
      const wanted = focus();
      if (wanted && wanted !== hurried) {
        keep(await api.reach({ services: [(hurried = wanted)] }, signal));
        shownAt = -Infinity;
      }
      if (performance.now() - shownAt > SHOW_MS) {
        show(known());
        shownAt = performance.now();
      }
      keep((page = await api.reach({ after: page.next }, signal)));
    }
    return known();
  };
}
