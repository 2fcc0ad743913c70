import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Item } from "./items.ts";
import { styleOf, type Summary } from "./model.ts";
import type { Scene } from "./scene.ts";

export const BOX = { width: 156, height: 46 };
const GAP = 8;

/** Past this, a layout takes seconds and nobody can follow its lines. */
const MAX_LINES = 160;

/** Items that have the same lines share a frame, and the frame has the lines. */
export interface Frame extends Point {
  readonly id: string;
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly (Point & { readonly item: Item })[];
}

export interface Line extends Summary {
  readonly from: Frame;
  readonly to: Frame;
  readonly path: string;
  readonly middle: Point;
}

export interface Drawing {
  readonly width: number;
  readonly height: number;
  readonly frames: readonly Frame[];
  readonly lines: readonly Line[];
}

function twinsOf({ items, links }: Scene): Item[][] {
  const ends = new Map(items.map((item) => [item, [] as string[]]));
  for (const link of links) {
    ends.get(link.from)!.push(`to ${link.to.key} ${styleOf(link)}`);
    ends.get(link.to)!.push(`from ${link.from.key} ${styleOf(link)}`);
  }
  return [...Map.groupBy(items, (item) => ends.get(item)!.toSorted().join("\n")).values()];
}

function frameOf(items: readonly Item[], index: number): Frame {
  const columns = Math.max(1, Math.round(Math.sqrt(items.length / 2)));
  const margin = items.length > 1 ? GAP : 0;
  const offset = (count: number, size: number) => margin + count * (size + GAP);
  return {
    id: `${index}`,
    x: 0,
    y: 0,
    width: offset(columns, BOX.width) - GAP + margin,
    height: offset(Math.ceil(items.length / columns), BOX.height) - GAP + margin,
    boxes: items.map((item, at) => ({
      item,
      x: offset(at % columns, BOX.width),
      y: offset(Math.floor(at / columns), BOX.height),
    })),
  };
}

const middleOf = ({ x, width }: Frame): number => Math.round(x + width / 2);

/** Level at each point, so that lines leave and enter a frame squarely. */
const curveThrough = (points: readonly Point[]): string =>
  points
    .map(({ x, y }, at) => {
      const last = points[at - 1];
      if (last?.x === x) return "";
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join("");

/** On the side that faces `next`, and a little towards it, so that arrows do not pile up. */
function portOf({ x, y, width, height }: Frame, next: Point): Point {
  const [middle, reach] = [y + height / 2, height / 2 - 9];
  const gap = next.y - middle;
  const level = Math.abs(gap) <= reach ? gap : reach * Math.tanh(gap / (reach + 40));
  return { x: next.x > x + width / 2 ? x + width : x, y: middle + level };
}

/** A line stays level across each column of frames, so that it never cuts the corner of a wider one. */
function routeOf(from: Frame, to: Frame, bends: readonly Point[], columns: ReadonlyMap<number, number>): Point[] {
  const way = Math.sign(middleOf(to) - middleOf(from));
  const edges = (x: number, y: number) => [-1, 1].map((side) => ({ x: x + (side * way * columns.get(x)!) / 2, y }));
  const [start, end] = [portOf(from, bends[0]!), portOf(to, bends.at(-1)!)];
  const between = bends.flatMap(({ x, y }) => (columns.has(Math.round(x)) ? edges(Math.round(x), y) : { x, y }));
  return [start, edges(middleOf(from), start.y)[1]!, ...between, edges(middleOf(to), end.y)[0]!, end];
}

/** Undefined if there are too many lines to draw. */
export function drawingOf(scene: Scene): Drawing | undefined {
  const unplaced = twinsOf(scene).map(frameOf);
  const frameHolding = new Map(unplaced.flatMap(({ id, boxes }) => boxes.map(({ item }) => [item, id] as const)));
  const ends = scene.links.map((link) => ({ link, v: frameHolding.get(link.from)!, w: frameHolding.get(link.to)! }));
  const edges = [...new Map(ends.map((edge) => [`${edge.v} ${edge.w}`, edge])).values()];
  if (edges.length > MAX_LINES) return undefined;

  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 22,
    edgesep: 8,
    ranksep: frameHolding.size > 2 * unplaced.length ? 110 : 64,
    marginx: 20,
    marginy: 20,
  });
  for (const { id, width, height } of unplaced) graph.setNode(id, { width, height });
  // Of lines that cross nothing, the layout puts the last on top.
  for (const { v, w } of edges.toReversed()) graph.setEdge(v, w, { width: 20, height: 20, labelpos: "c" });
  layout(graph);

  const frames = unplaced.map((frame): Frame => {
    const { x, y } = graph.node(frame.id) as Point;
    return { ...frame, x: x - frame.width / 2, y: y - frame.height / 2 };
  });
  const columns = new Map(frames.toSorted((a, b) => a.width - b.width).map((it) => [middleOf(it), it.width]));
  const lines = edges.map(({ v, w, link: { access, encryption } }): Line => {
    const [from, to] = [frames[Number(v)]!, frames[Number(w)]!];
    const { points, x, y } = graph.edge(v, w) as Point & { points: Point[] };
    const path = curveThrough(routeOf(from, to, points.slice(1, -1), columns));
    return { from, to, access, encryption, path, middle: { x, y } };
  });
  const { width, height } = graph.graph() as Drawing;
  return { width, height, frames, lines };
}
