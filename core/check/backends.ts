/** Where the routes of VirtualServices lead: hosts, ports and subsets that must exist for those who follow them. */
import { quote } from "../ingest/problem.ts";
import { type Finding, type Origin, refKey } from "../model/origin.ts";
import type { Backend, CallerMatch, DelegatingRouteSet, RouteSet } from "../model/route.ts";
import { concreteHost, type Owner, ownerOf } from "../resolve/services.ts";
import { meshConfig } from "../resolve/mesh.ts";
import { rulesCovering } from "../resolve/rule-pools.ts";
import { rulesFor } from "../resolve/rules.ts";
import { gatewaysNamed, proxyNamespaces } from "./gateways.ts";
import { callerIn, lackedPort, missingHost, servicesAt } from "./hosts.ts";
import { error, hasInvalid, hint, listed, named, once, provedIf, type Survey, warning, within } from "./survey.ts";

/** One destination of one route. */
export interface Use {
  readonly routeSet: DelegatingRouteSet;
  readonly matches: readonly CallerMatch[];
  readonly backend: Backend;
  readonly origin: Origin;
  /** False for a mirror, or a weight of zero: no caller sees it fail. */
  readonly carries: boolean;
}

function usesOf(routeSet: DelegatingRouteSet): Use[] {
  const routes = [
    ...routeSet.http.flatMap(({ origin, matches, action }) =>
      action.type === "forward" ? { ...action, origin, matches } : [],
    ),
    ...[...routeSet.tcp, ...routeSet.tls].map((route) => ({ ...route, mirrors: [] })),
  ];
  return routes.flatMap(({ origin, matches, backends, mirrors }) => [
    ...backends.map((backend, index) => {
      const carries = backends.length === 1 || backend.weight > 0;
      return { routeSet, matches, backend, origin: within(origin, `route[${index}].destination`), carries };
    }),
    // The model does not say which of `mirror` and `mirrors` was written, so the route stands for either.
    ...mirrors.map(({ backend }) => ({ routeSet, matches, backend, origin, carries: false })),
  ]);
}

export const virtualServices = once(({ mesh }): RouteSet[] =>
  mesh.routeSets.rows().filter(({ origin }) => origin.kind === "VirtualService"),
);

/** Delegates that no root takes a route from. The routes of the others are judged as their roots serve them. */
export const idleDelegates = once((survey): DelegatingRouteSet[] => {
  const sets = survey.mesh.delegatingRouteSets.rows();
  const wanted = new Set(
    sets.flatMap(({ http }) =>
      http.flatMap((it) => ("delegate" in it ? refKey({ kind: "VirtualService", ...it.delegate }) : [])),
    ),
  );
  return sets.filter(({ hosts, origin }) => hosts.length === 0 && !wanted.has(refKey(origin)));
});

export const uses = once((survey): Use[] => [...virtualServices(survey), ...idleDelegates(survey)].flatMap(usesOf));

/** `mesh`, and the gateways, at which a route applies. */
export const placesOf = ({ routeSet, matches }: Pick<Use, "routeSet" | "matches">): string[] =>
  routeSet.gateways.filter((gateway) => matches.some(({ gateways }) => gateways?.includes(gateway) ?? true));

/** The namespaces that a route is plainly meant for: its own or those that it is exported to, and its gateways'. */
function audienceOf(survey: Survey, use: Use): string[] {
  const { origin, exportTo = meshConfig(survey.mesh).routeExportTo } = use.routeSet;
  const exported = exportTo.map((to) => (to === "*" || to === "." ? origin.namespace : to));
  const sidecars = use.matches.flatMap(({ sourceNamespace }) => sourceNamespace ?? exported);
  return [...new Set(placesOf(use).flatMap((place) => (place === "mesh" ? sidecars : proxyNamespaces(survey, place))))];
}

function dialledPorts(survey: Survey, use: Use): number[] {
  const offered = placesOf(use).flatMap((place) =>
    place === "mesh"
      ? use.routeSet.hosts.flatMap((host) =>
          servicesAt(survey, host).flatMap(({ ports }) => ports.map((it) => it.number)),
        )
      : gatewaysNamed(survey, place).flatMap(({ servers }) => servers.map(({ port }) => port)),
  );
  return [...new Set(use.matches.flatMap(({ port }) => port ?? offered))];
}

const effectOf = ({ origin, carries }: Use) =>
  carries
    ? "its traffic fails"
    : origin.field?.endsWith("destination")
      ? "it could take no traffic"
      : "its mirror gets nothing";

const gradeOf = ({ carries }: Use) => (carries ? error : warning);

function portFindings(survey: Survey, use: Use, { ports, service }: Owner): Finding[] {
  const { backend, origin } = use;
  const numbers = ports.map(({ number }) => number);
  if (backend.port !== undefined) {
    if (numbers.includes(backend.port)) return [];
    const message = `${effectOf(use)}: ${lackedPort(service.host, ports, backend.port)}`;
    return [gradeOf(use)("missing-port", within(origin, "port"), message)];
  }
  if (numbers.length <= 1) return [];
  const dialled = dialledPorts(survey, use);
  const lost = dialled.filter((port) => !numbers.includes(port));
  if (dialled.length > 0 && lost.length === 0) return [];
  const traffic = lost.length > 0 ? `traffic to port ${listed(lost)}` : "traffic to any other";
  const message = `names no port, and ${service.host} has ${listed(numbers)}, so ${traffic} fails`;
  // A port that the route was never meant for is no proof of a fault.
  const grade = lost.length > 0 && lost.length === dialled.length ? gradeOf(use) : warning;
  return [grade("ambiguous-port", origin, message)];
}

/** The subsets that callers of a namespace have for a host, and the rules that give them. */
export const rulesIn = once((survey, namespace: string, host: string) => {
  const caller = callerIn(survey, namespace);
  const owner = ownerOf(survey.mesh, caller, concreteHost(survey.mesh, caller, host));
  return owner && { owner, rules: rulesFor(survey.mesh, caller, owner.service) };
});

function subsetFindings(survey: Survey, use: Use, namespace: string | undefined): Finding[] {
  const { host, subset } = use.backend;
  const seen = namespace === undefined ? undefined : rulesIn(survey, namespace, host);
  if (subset === undefined || seen?.rules.subsets.some(({ name }) => name === subset)) return [];
  const all = rulesCovering(survey.mesh, seen?.owner.service.host ?? host);
  const giver = all.find(({ subsets }) => subsets.some(({ name }) => name === subset));
  // Without the service or the callers, or with a rule for only some of them, who follows which rule is unknown.
  if (giver && (!seen || giver.callers)) return [];
  const names = [...new Set(all.flatMap(({ subsets }) => subsets.map(({ name }) => name)))];
  const followed = seen?.rules.origins[0];
  const why = giver
    ? `callers in ${namespace} ${followed ? `follow ${named(followed)}, and not` : "do not get"} ${named(giver.origin)}, which has the subset ${quote(subset)}`
    : `no DestinationRule for ${host} has a subset ${quote(subset)}${hint(subset, names) || (names[0] ? `, only ${listed(names)}` : "")}`;
  const homes = [use.origin.namespace, ...servicesAt(survey, host).map(({ origin }) => origin.namespace)];
  if (homes.some((home) => hasInvalid(survey, ["DestinationRule"], home))) return [];
  const proved = all.length > 0 || servicesAt(survey, host).length > 0;
  return [provedIf(proved, gradeOf(use)("missing-subset", within(use.origin, "subset"), `${effectOf(use)}: ${why}`))];
}

function useFindings(survey: Survey, use: Use): Finding[] {
  const { host } = use.backend;
  const [service] = servicesAt(survey, host);
  const origin = within(use.origin, "host");
  if (!service) {
    return [
      ...missingHost(survey, host, origin, effectOf(use), gradeOf(use)),
      ...subsetFindings(survey, use, undefined),
    ];
  }
  const audience = audienceOf(survey, use);
  const blind = audience.filter((namespace) => !ownerOf(survey.mesh, callerIn(survey, namespace), host));
  if (blind.length > 0) {
    const message = `${effectOf(use)} for callers in ${listed(blind)}: ${named(service.origin)} is not exported there`;
    // A public route may be meant only for the namespaces that the service is exported to.
    const isShared = placesOf(use).includes("mesh") && (use.routeSet.exportTo?.includes("*") ?? true);
    return [(isShared ? warning : gradeOf(use))("missing-host", origin, message)];
  }
  const seen = rulesIn(survey, audience[0] ?? service.origin.namespace, host);
  if (!seen && service.aliasOf !== undefined)
    return missingHost(survey, service.aliasOf, origin, effectOf(use), gradeOf(use));
  const subsets = (audience.length > 0 ? audience : [undefined]).flatMap((it) => subsetFindings(survey, use, it));
  return [...(seen ? portFindings(survey, use, seen.owner) : []), ...subsets.slice(0, 1)];
}

export const backendFindings = (survey: Survey): Finding[] =>
  uses(survey).flatMap((use) =>
    useFindings(survey, use).map((found) =>
      use.origin.field?.endsWith("destination") ? found : { ...found, origin: use.origin },
    ),
  );
