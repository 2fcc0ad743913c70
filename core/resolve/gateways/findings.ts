/** Services stand for the proxies here, so that a clash is found in manifests that have no pods. */
import { type Labels, labelPairs, matches } from "../../base/labels.ts";
import { deriveEach, type Entry } from "../../graph/each.ts";
import { derive } from "../../graph/graph.ts";
import type { Runners } from "../../model/gateway.ts";
import type { Finding } from "../../model/origin.ts";
import { DEFAULT_LISTENER_OPTIONS } from "../../model/proxy.ts";
import type { Service } from "../../model/service.ts";
import { atHost } from "../indexes.ts";
import { wildcards } from "../listeners.ts";
import type { Mesh } from "../mesh.ts";
import { type Entryway, sharesAt } from "./attachments.ts";
import { chainsOf } from "./chains.ts";
import { clash, hostsOf, placeText, socketsAt } from "./ports.ts";
import { byRunner, routerWith } from "./selection.ts";
import { hasSite } from "./sites.ts";

const bySelectorPairs = ({ selector = {} }: Service) => labelPairs(selector);

function servicesOf(mesh: Mesh, runners: Runners): Service[] {
  if (runners.type === "services") {
    const named = runners.hosts.flatMap((host) => mesh.services.by(atHost).get(host));
    return named.filter(({ origin }) => origin.namespace === runners.namespace);
  }
  const [pair = ""] = labelPairs(runners.selector);
  const candidates = mesh.services.by(bySelectorPairs).get(pair);
  return candidates.filter(({ selector }) => matches(runners.selector, selector!));
}

function entryway(mesh: Mesh, namespace: string, labels: Labels, service?: Service): Entryway {
  const served = (service?.ports ?? []).map((port) => ({
    service: service!,
    port,
    target: typeof port.target === "number" ? port.target : port.number,
  }));
  const { unprivileged, reservedPorts } = DEFAULT_LISTENER_OPTIONS;
  const binder = {
    ...routerWith(mesh, labels, served),
    wildcards: wildcards({ ipv6: false }),
    unprivileged,
    reservedPorts,
  };
  return { binder, scope: { namespace, selectors: [] } };
}

/** As in istiod, a listener keeps a host from a wider one's routes only once it has a route of its own for it. */
function fallThroughs(mesh: Mesh, way: Entryway): Finding[] {
  const shares = sharesAt(mesh, way.binder);
  return shares.flatMap(({ table, cedes, server: wider }) => {
    if (!table || cedes.length === 0 || !hostsOf(wider).some((host) => hasSite(mesh, way, table, host))) return [];
    const bare = new Set(cedes.filter((host) => !hasSite(mesh, way, table, host)));
    return shares
      .filter((share) => share.table === table && hostsOf(share.server).some((host) => bare.has(host)))
      .map(({ server }) =>
        clash(server.origin, `has no route for its hostname, so the routes of ${placeText(wider.origin)} may take it`),
      );
  });
}

const findingsAt = derive((mesh: Mesh, way: Entryway): Finding[] => {
  const { sockets, findings } = socketsAt(mesh, way.binder);
  return [
    ...findings,
    ...fallThroughs(mesh, way),
    ...sockets.flatMap((socket) => chainsOf(mesh, way, socket).findings),
  ];
});

const findingsByRunner = deriveEach(
  (mesh: Mesh) => mesh.gateways.by(byRunner).keys(),
  (mesh, _, key): Entry<Finding[]>[] => {
    const { runners, origin } = mesh.gateways.by(byRunner).get(key)[0]!;
    const ways = servicesOf(mesh, runners).map((it) => entryway(mesh, it.origin.namespace, it.selector ?? {}, it));
    if (ways.length === 0 && runners.type === "selector") ways.push(entryway(mesh, origin.namespace, runners.selector));
    const findings = ways.flatMap((way) => findingsAt(mesh, way));
    return findings.length > 0 ? [[key, findings]] : [];
  },
);

/** The servers and routes that lose their place to another. */
export const gatewayFindings = (mesh: Mesh): Finding[] => findingsByRunner(mesh).values().flat();
