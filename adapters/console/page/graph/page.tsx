import { useMemo } from "preact/hooks";
import type { Api } from "../api.ts";
import { type Fetched, useFetched } from "../live.ts";
import { Choice, Empty, Problem } from "../parts.tsx";
import { hrefOf } from "../route.ts";
import { Canvas } from "./canvas.tsx";
import { grouped, type Item, itemOf } from "./items.ts";
import { drawingOf } from "./layout.ts";
import { Legend } from "./legend.tsx";
import { Matrix } from "./matrix.tsx";
import type { Reachability } from "./model.ts";
import { Details, Overview } from "./panel.tsx";
import { focusScene, meshScene } from "./scene.ts";
import { Search } from "./search.tsx";

/** A mesh with more nodes starts as namespaces. */
const SMALL_MESH = 40;

/** With more boxes than this, the matrix is shown. */
const MAX_BOXES = 400;

/** So it is for a drawing that is wider than about two screens, unless the graph is asked for. */
const MAX_WIDTH = 3200;

function viewOf(reach: Reachability, params: URLSearchParams) {
  const node = reach.byId.get(params.get("node") ?? "");
  const namespace = node?.namespace ?? params.get("namespace") ?? undefined;
  const isLarge = reach.nodes.length > SMALL_MESH && reach.byNamespace.size > 1;
  const by = params.get("by") ?? (isLarge ? "namespace" : "service");
  const items = namespace || by === "namespace" ? grouped(reach.nodes, namespace) : reach.nodes.map(itemOf);
  const isWanted = ({ members }: Item) => !namespace || members[0]?.namespace === namespace;
  const wantsMatrix = !node && params.get("view") === "matrix";
  const scene = wantsMatrix ? undefined : node ? focusScene(reach, node) : meshScene(reach, items, isWanted);
  const drawing = scene && scene.items.length <= MAX_BOXES ? drawingOf(scene) : undefined;
  const callable = new Set(reach.services);
  return {
    node,
    namespace,
    by,
    wantsMatrix,
    drawing: drawing && (drawing.width <= MAX_WIDTH || params.get("view") === "graph") ? drawing : undefined,
    callers: items
      .filter(({ members }) => members.some(({ workloads }) => workloads.length > 0))
      .toSorted((a, b) => Number(isWanted(b)) - Number(isWanted(a))),
    services: items.filter((item) => isWanted(item) && item.members.some((member) => callable.has(member))),
  };
}

function Mesh({ reach, params, error }: { reach: Reachability; params: URLSearchParams; error?: string }) {
  const view = useMemo(() => viewOf(reach, params), [reach, params]);
  const { node, namespace, drawing } = view;
  const set = (name: string) => (value: string) =>
    (location.hash = hrefOf("graph", { ...Object.fromEntries(params), [name]: value }));
  const members = namespace ? (reach.byNamespace.get(namespace) ?? []) : reach.nodes;
  const known = reach.services.filter(({ id }) => reach.doors.has(id)).length;

  return (
    <main class="graph">
      <div class="stage">
        <div class="tools">
          <h1 class="crumbs">
            <a href={hrefOf("graph")}>Mesh</a>
            {namespace && <a href={hrefOf("graph", { namespace })}>{namespace}</a>}
            {node && <span>{itemOf(node).title}</span>}
          </h1>
          <Search reach={reach} />
          {!node && !namespace && (
            <Choice
              label="Group"
              value={view.by}
              onChange={set("by")}
              options={[
                ["service", "Services"],
                ["namespace", "Namespaces"],
              ]}
            />
          )}
          {!node && (
            <Choice
              label="View"
              value={drawing ? "graph" : "matrix"}
              onChange={set("view")}
              options={[
                ["graph", "Graph"],
                ["matrix", "Matrix"],
              ]}
            />
          )}
        </div>
        <Problem>{error ?? (params.has("node") && !node ? "That service is not in the mesh." : undefined)}</Problem>
        {known < reach.services.length && (
          <label class="progress">
            <progress value={known} max={reach.services.length} /> Worked out {known} of {reach.services.length}
          </label>
        )}
        {!drawing && !view.wantsMatrix && <p class="note">There is too much here to draw, so this is the matrix.</p>}
        {drawing ? <Canvas key={params} drawing={drawing} /> : <Matrix reach={reach} {...view} />}
        <Legend view={drawing ? "graph" : "matrix"} />
      </div>
      {node ? (
        <Details key={node.id} reach={reach} node={node} />
      ) : (
        <Overview reach={reach} title={namespace ?? "The whole mesh"} nodes={members} />
      )}
    </main>
  );
}

interface Props {
  readonly api: Api;
  readonly tick: string | undefined;
  readonly fetched: Fetched<Reachability>;
  readonly params: URLSearchParams;
}

export function GraphPage({ api, tick, fetched: { value: whole, error }, params }: Props) {
  // The service in focus does not wait for its turn among a thousand.
  const id = params.get("node");
  const load = useMemo(() => (id ? (signal: AbortSignal) => api.reach({ services: [id] }, signal) : undefined), [id]);
  const focused = useFetched(load, tick).value?.services[0];
  const reach = useMemo(() => whole?.with(focused), [whole, focused]);
  const namespace = params.get("namespace");
  const isThere = namespace ? reach?.byNamespace.has(namespace) : reach?.byNamespace.size;
  if (reach && isThere) return <Mesh reach={reach} params={params} error={error} />;
  return (
    <main class="page">
      <Problem>{error}</Problem>
      {reach ? (
        <Empty title={`No services or workloads ${namespace ? `in ${namespace}` : "yet"}`}>
          They appear here as soon as they are in the mesh.
        </Empty>
      ) : (
        <Empty title="Working out who may call whom…" />
      )}
    </main>
  );
}
