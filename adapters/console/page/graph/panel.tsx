import type { ComponentChildren } from "preact";
import { hrefFor } from "../explain/fields.ts";
import { Badge, Lock, Place, useFirst } from "../parts.tsx";
import type { ReachNode, Witness } from "../types.ts";
import { ACCESS, counted, TONES } from "../words.ts";
import { nameOf, nodeHref } from "./items.ts";
import { mayPass, type Reachability, type Summary } from "./model.ts";
import { byAccess, peersOf } from "./scene.ts";

function Names({ nodes, first = 5 }: { nodes: readonly ReachNode[]; first?: number }) {
  const [shown, more] = useFirst(nodes, first);
  return (
    <>
      <ul class="names">
        {shown.map((node) => (
          <li key={node.id}>
            <a href={nodeHref(node)}>{nameOf(node)}</a>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

/** What a reviewer asks first about a mesh or a namespace. */
export function Overview({ reach, title, nodes }: { reach: Reachability; title: string; nodes: readonly ReachNode[] }) {
  const services = nodes.filter(({ id, host }) => host && reach.doors.has(id));
  const own = services.filter(({ kind }) => kind === "service");
  const grantsOf = ({ id }: ReachNode) => reach.doors.get(id)!.reach.grants;
  const admits = (service: ReachNode, kind: ReachNode["kind"]) =>
    grantsOf(service).some((it) => mayPass(it) && it.callers?.some((id) => reach.byId.get(id)?.kind === kind));
  const isClosed = (service: ReachNode) => !grantsOf(service).some(mayPass);
  const facts = [
    ["Open to any workload", services.filter((it) => reach.openGrant(it))],
    ["Open to some", services.filter((it) => !reach.openGrant(it) && !isClosed(it))],
    ["Reached by nobody", services.filter(isClosed)],
    ["Behind a gateway", services.filter((it) => admits(it, "gateway"))],
    ["Accept plaintext clients", own.filter((it) => admits(it, "outside"))],
  ] as const;
  const namespaces = new Set(nodes.flatMap(({ host, namespace }) => (host ? namespace : []))).size;
  return (
    <aside class="panel" aria-label="Summary">
      <h2>{title}</h2>
      <p class="muted">
        {counted(nodes.filter(({ host }) => host).length, "service")}
        {namespaces > 1 && ` in ${counted(namespaces, "namespace")}`}
      </p>
      {facts.map(([fact, found]) => (
        <details key={fact} class="fact" open={found.length > 0 && found.length <= 8}>
          <summary>
            {fact} <strong>{found.length.toLocaleString("en")}</strong>
            <meter value={found.length} max={services.length || 1} aria-hidden="true" />
          </summary>
          <Names nodes={found} first={20} />
        </details>
      ))}
      <p class="muted hint">This is what the configuration permits, not traffic that was seen.</p>
    </aside>
  );
}

function Example({ witness: { access, request, source }, caller }: { witness: Witness; caller: ReachNode }) {
  // Within the mesh, the host is the service's own.
  const target = request.via ? request.url : request.url.replace(/^\w+:\/\/[^/]*?(?=:\d+(\/|$))/, "");
  const extras = [...Object.keys(request.headers ?? {}), ...(request.claims ? ["a JWT"] : [])];
  return (
    <li class={TONES[access]}>
      <a href={hrefFor({ from: caller.workloads[0]!, ...request })} title="Explain this request">
        {ACCESS[access]}:{" "}
        <code>{`${request.method ?? (request.url.startsWith("tcp:") ? "TCP" : "TLS")} ${target}`}</code>
        {extras.length > 0 && ` with ${extras.join(", ")}`}
        {request.from && !request.via && ` from ${request.from}`}
      </a>
      {source && <Place source={source} />}
    </li>
  );
}

const Outcome = (props: { summary: Summary; nodes: readonly ReachNode[]; children?: ComponentChildren }) => (
  <div class="outcome">
    <h4>
      <Badge tone={TONES[props.summary.access]}>{ACCESS[props.summary.access]}</Badge>
      {props.summary.encryption && <Lock encryption={props.summary.encryption} />}
    </h4>
    <Names nodes={props.nodes} />
    {props.children}
  </div>
);

export function Details({ reach, node }: { reach: Reachability; node: ReachNode }) {
  const door = reach.doors.get(node.id);
  const callers = Map.groupBy(reach.callers, (caller) => (caller === node ? undefined : door?.grantTo(caller)));
  const called = peersOf(reach, node, "services");
  const facts = {
    Host: node.host,
    Ports: node.ports.map(({ number, protocol }) => `${number} ${protocol}`).join(", "),
    Workloads: node.kind !== "outside" && node.workloads.map((name) => name.split("/")[1]).join(", "),
    "Data plane": node.dataPlanes.join(", "),
  };
  return (
    <aside class="panel" aria-label="Details">
      <h2>{nameOf(node)}</h2>
      {node.source && <Place source={node.source} />}
      <dl>{Object.entries(facts).map(([name, value]) => value && [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
      {door && (
        <section aria-label="Called by">
          <h3>Called by</h3>
          {door.reach.sampled && (
            <p class="muted">It has too many rules to try each, so these may hold only in part.</p>
          )}
          {door.reach.grants.toSorted(byAccess).map(
            (grant) =>
              callers.has(grant) && (
                <Outcome summary={grant} nodes={callers.get(grant)!}>
                  <ul class="examples">
                    {grant.witnesses.map((witness) => (
                      <Example witness={witness} caller={callers.get(grant)![0]!} />
                    ))}
                  </ul>
                </Outcome>
              ),
          )}
        </section>
      )}
      {called.length > 0 && (
        <section aria-label="Calls">
          <h3>Calls</h3>
          {called.map((peers) => (
            <Outcome summary={peers} nodes={peers.nodes} />
          ))}
        </section>
      )}
    </aside>
  );
}
