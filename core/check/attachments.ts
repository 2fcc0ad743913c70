/** Whether a VirtualService reaches the proxies, hosts and ports that it is written for. */
import { isWildcard, overlaps } from "../base/hosts.ts";

import { API_GATEWAY, type Finding, type Origin, refKey } from "../model/origin.ts";
import type { CallerMatch, RouteSet } from "../model/route.ts";
import { isHttp } from "../model/service.ts";
import { meshConfig } from "../resolve/mesh.ts";
import { attached } from "../resolve/attachment.ts";
import { atRoutedHosts } from "../resolve/mesh-routes.ts";
import { backendsOf } from "../resolve/routing.ts";

import { gateways, gatewaysNamed, proxyNamespaces, runnersOf, selectorOf } from "./gateways.ts";
import { callerIn, meetsService, missingHost, portsAt } from "./hosts.ts";
import {
  at,
  error,
  fileUnder,
  hint,
  info,
  isInvalid,
  listed,
  named,
  once,
  provedIf,
  type Survey,
  warning,
} from "./survey.ts";
import { idleDelegates, placesOf, uses, virtualServices } from "./uses.ts";

const istioGateways = once((survey) => gateways(survey).filter(({ origin }) => origin.kind === "Gateway"));
const byNamespace = once((survey) => fileUnder(istioGateways(survey), ({ origin }) => [origin.namespace]));
const byShortName = once((survey) => fileUnder(istioGateways(survey), ({ name }) => [name]));
const namesIn = once((survey, namespace: string) =>
  byNamespace(survey)
    .get(namespace)
    ?.map(({ name }) => name),
);

function missingGateway(survey: Survey, origin: Origin, key: string): Finding[] {
  const [namespace = "", name = ""] = key.split("/");
  const ref = { kind: "Gateway", namespace, name };
  if (isInvalid(survey, ref)) return [];
  const siblings = namesIn(survey, namespace);
  const [namesake] = byShortName(survey).get(name) ?? [];
  const isApi = survey.mesh.apiGateways.get(refKey({ ...ref, kind: API_GATEWAY })) !== undefined;
  if (isApi)
    return [
      error(
        "missing-gateway",
        origin,
        `its routes are not served there: ${key} is a Gateway API Gateway, which takes HTTPRoutes and their like`,
      ),
    ];
  const advice = namesake ? `; did you mean "${namesake.origin.namespace}/${name}"?` : hint(name, siblings ?? []);
  const found = error("missing-gateway", origin, `its routes are not served there: there is no ${named(ref)}${advice}`);
  return [provedIf(!survey.mesh.settings.offline || siblings !== undefined, found)];
}

const hostsServed = once((survey, gateway: string, namespace: string) => {
  const all = gatewaysNamed(survey, gateway).flatMap(({ servers }) => servers.flatMap(({ hosts }) => hosts));
  const open = all.filter((it) => it.namespace === "*" || it.namespace === namespace).map(({ host }) => host);
  return { all, exact: new Set(open), open, wildcards: open.filter(isWildcard) };
});

function serves(survey: Survey, gateway: string, { origin }: RouteSet, host: string): boolean {
  const { exact, open, wildcards } = hostsServed(survey, gateway, origin.namespace);
  return exact.has(host) || (isWildcard(host) ? open : wildcards).some((it) => overlaps(it, host));
}

function atGateway(survey: Survey, routeSet: RouteSet, gateway: string): Finding[] {
  const { origin, hosts } = routeSet;
  if (gatewaysNamed(survey, gateway).length === 0) return missingGateway(survey, at(origin, "spec.gateways"), gateway);
  const homes = proxyNamespaces(survey, gateway);
  const { routeExportTo } = meshConfig(survey.mesh);
  if (homes[0] && !homes.some((home) => callerIn(survey, home).sees(routeSet, routeExportTo))) {
    const message = `is not exported to ${listed(homes)}, where the proxies of Gateway ${gateway} run, so they ignore it`;
    return [warning("unused-route", at(origin, "spec.exportTo"), message)];
  }
  if (hosts.some((host) => serves(survey, gateway, routeSet, host))) return [];
  const { all } = hostsServed(survey, gateway, origin.namespace);
  const barred = all.find((it) => hosts.some((host) => overlaps(it.host, host)));
  const why = barred
    ? `takes routes for ${barred.host} only from the namespace ${barred.namespace}`
    : `serves only ${listed([...new Set(all.map(({ host }) => host))])}`;
  return [warning("unserved-host", at(origin, "spec.hosts"), `has no effect at Gateway ${gateway}, which ${why}`)];
}

/** Of a set that some gateway does serve. In the mesh, any host may be one that sidecars dial. */
function strayHosts(survey: Survey, routeSet: RouteSet): Finding[] {
  const { gateways: names, hosts, origin } = routeSet;
  if (names.some((name) => gatewaysNamed(survey, name).length === 0)) return [];
  const stray = hosts.filter((host) => !names.some((name) => serves(survey, name, routeSet, host)));
  if (stray.length === 0 || stray.length === hosts.length) return [];
  return [warning("unserved-host", at(origin, "spec.hosts"), `none of its gateways serves ${listed(stray)}`)];
}

function inMesh(survey: Survey, routeSet: RouteSet): Finding[] {
  const { hosts, http, tcp, tls, origin, gateways: names } = routeSet;
  if (names.join() !== "mesh") return [];
  return hosts.flatMap((host, index) => {
    const place = at(origin, `spec.hosts[${index}]`);
    // Sidecars route port 80 by any name, so only a name of the cluster's own is surely meant as a service.
    if (!meetsService(survey, host)) {
      const isOwn = !isWildcard(host) && host.endsWith(`.svc.${survey.mesh.settings.domainSuffix}`);
      const isRouted = backendsOf(routeSet).some((it) => it.host === host);
      return isOwn && !isRouted ? missingHost(survey, host, place, "its name does not resolve", warning) : [];
    }
    const ports = portsAt(survey, host);
    const isOpaque = ports.every(({ protocol }) => protocol === "tcp" || protocol === "tls");
    const [used, unused] = isOpaque ? [[...tcp, ...tls], http] : [http, [...tcp, ...tls]];
    if (!ports[0] || used[0] || !unused[0] || !(isOpaque || ports.every(({ protocol }) => isHttp(protocol)))) return [];
    const message = `never applies to ${host}, whose ports are all ${isOpaque ? "TCP or TLS" : "HTTP"}`;
    return [warning("unused-route", unused[0].origin, message)];
  });
}

function strandedRoutes(routeSet: RouteSet): Finding[] {
  const routes: { origin: Origin; matches: readonly CallerMatch[] }[] = [
    ...routeSet.http,
    ...routeSet.tcp,
    ...routeSet.tls,
  ];
  return routes
    .filter(({ matches }) => placesOf({ routeSet, matches }).length === 0)
    .map(({ origin }) =>
      warning("unused-route", origin, "never applies: its matches name only gateways that spec.gateways lacks"),
    );
}

const verifiesTokens = once((survey, name: string): boolean =>
  gatewaysNamed(survey, name).some((gateway) => {
    const { mesh } = survey;
    const runners = runnersOf(survey, gateway);
    if (runners.length === 0 || !selectorOf(gateway)) return mesh.jwtPolicies.size > 0;
    return runners.some(({ origin, labels }) => attached(mesh, mesh.jwtPolicies, { ...origin, labels }).length > 0);
  }),
);

function unverifiedClaims(survey: Survey, routeSet: RouteSet): Finding[] {
  return routeSet.http.flatMap(({ origin, matches }) => {
    const claiming = matches.filter(({ claims }) => claims);
    return placesOf({ routeSet, matches: claiming })
      .filter((name) => gatewaysNamed(survey, name)[0] && !verifiesTokens(survey, name))
      .map((name) => {
        const message = `sees no claims: no RequestAuthentication applies to the proxies of Gateway ${name}`;
        return provedIf(proxyNamespaces(survey, name).length > 0, error("unverified-claims", origin, message));
      });
  });
}

const splitter = once(({ mesh }, host: string) =>
  mesh.routeSets
    .by(atRoutedHosts)
    .get(host)
    .find(({ http }) =>
      http.some(({ action }) => "backends" in action && action.backends.some(({ subset }) => subset)),
    ),
);

function bypassedRoutes(survey: Survey): Finding[] {
  return uses(survey).flatMap(({ routeSet, backend: { host, subset }, origin, role }) => {
    const other = role === "carries" && !subset && !routeSet.gateways.includes("mesh") && splitter(survey, host);
    if (!other) return [];
    const message = `goes to every subset of ${host}: a gateway does not follow ${named(other.origin)}, as sidecars do`;
    return [info("bypassed-route", origin, message)];
  });
}

export const attachmentFindings = (survey: Survey): Finding[] => [
  ...virtualServices(survey).flatMap((routeSet) => [
    ...routeSet.gateways.flatMap((gateway) => (gateway === "mesh" ? [] : atGateway(survey, routeSet, gateway))),
    ...strayHosts(survey, routeSet),
    ...inMesh(survey, routeSet),
    ...strandedRoutes(routeSet),
    ...unverifiedClaims(survey, routeSet),
  ]),
  ...idleDelegates(survey).map(({ origin }) =>
    provedIf(
      !survey.mesh.settings.offline || virtualServices(survey).length > 0,
      warning("delegate", at(origin, "spec"), "has no effect: it has no hosts, and no VirtualService delegates to it"),
    ),
  ),
  ...bypassedRoutes(survey),
];
