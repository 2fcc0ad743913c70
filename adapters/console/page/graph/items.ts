import type { IconName } from "../icons.tsx";
import { hrefOf } from "../route.ts";
import type { ReachNode } from "../types.ts";
import { counted } from "../words.ts";

/** One box of a drawing, or one row or column of a matrix. */
export interface Item {
  readonly key: string;
  readonly icon: IconName;
  readonly title: string;
  readonly subtitle: string;
  readonly members: readonly ReachNode[];
  readonly href?: string;
  readonly isFocus?: boolean;
}

export const ANYONE: Item = {
  key: "anyone",
  icon: "anyone",
  title: "Any workload",
  subtitle: "of the mesh",
  members: [],
};

export const nodeHref = ({ id }: ReachNode): string => hrefOf("graph", { node: id });

export const nameOf = ({ kind, namespace, name }: ReachNode): string =>
  kind === "outside" ? "Outside" : `${namespace}/${name}`;

export function itemOf(node: ReachNode): Item {
  const { id, kind, name, namespace } = node;
  const [title, subtitle] = kind === "outside" ? ["Outside", "has no proxy"] : [name, namespace];
  return { key: id, icon: kind, title, subtitle, members: [node], href: nodeHref(node) };
}

export const sizeOf = (members: readonly ReachNode[]): string =>
  counted(members.length, members.every(({ host }) => host) ? "service" : "app");

export function groupOf(members: readonly ReachNode[]): Item {
  const { namespace } = members[0]!;
  const href = hrefOf("graph", { namespace });
  return { key: `in ${namespace}`, icon: "namespace", title: namespace, subtitle: sizeOf(members), members, href };
}

/** One item for each namespace but the one that is `open`. The ways into the mesh always stand alone. */
export function grouped(nodes: readonly ReachNode[], open?: string): Item[] {
  const standsAlone = ({ kind, namespace }: ReachNode) =>
    kind === "outside" || kind === "gateway" || namespace === open;
  const groups = Map.groupBy(
    nodes.filter((node) => !standsAlone(node)),
    ({ namespace }) => namespace,
  );
  return [...nodes.filter(standsAlone).map(itemOf), ...Array.from(groups.values(), groupOf)];
}
