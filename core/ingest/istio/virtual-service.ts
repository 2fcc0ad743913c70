import { covers, isWildcard } from "../../base/hosts.ts";
import { sortedSet } from "../../base/order.ts";
import { nonEmpty } from "../../base/records.ts";
import { ANY_CONNECTION, type DelegatingRouteSet, type StreamRoute } from "../../model/route.ts";
import { quote } from "../problem.ts";
import { type Context, istioResource, reader } from "../resource.ts";
import { cidr, isHostPattern, isIp } from "../schema/names.ts";
import { anything, text, textThatIs } from "../schema/scalars.ts";
import {
  atLeastOne,
  distinct,
  fields,
  listOf,
  type Output,
  required,
  type Rule,
  ruled,
  unsupported,
} from "../schema/structure.ts";
import { callerMatch, toCallerMatch, usesClaims } from "./http-match.ts";
import { httpRoute, toHttpRoute, toWeighted, usableWeights, weighted } from "./http-route.ts";
import { exportTo, gatewayNames, qualifyGateway, qualifyHost, readExportTo } from "./references.ts";

/** The SNI of mesh traffic, such as `outbound_.80_._.host`, which a gateway may route by. */
const MESH_SNI = /^outbound_\.\d+_\.[-\w]*_\./;

const host = textThatIs(
  'an IP address or a DNS name, which may start with "*"',
  (name) => isHostPattern(name.replace(MESH_SNI, "")) || isIp(name),
);

const noOverlap: Rule<string[]> = (hosts, refuse) => {
  const wildcards = hosts.filter(isWildcard);
  hosts.forEach((name, index) => {
    const wider = wildcards.find((wildcard) => wildcard !== name && covers(wildcard, name));
    if (wider) refuse(`is already covered by ${quote(wider)}`, index);
  });
};

const connectionMatch = { ...callerMatch, destinationSubnets: listOf(cidr) };
const connectionRoute = required(ruled(listOf(fields(weighted), { min: 1 }), usableWeights));

const tcpRoute = fields({
  match: listOf(
    fields({
      ...connectionMatch,
      sourceSubnet: unsupported(text, { when: Boolean, effect: "it has no effect, as in istiod" }),
    }),
  ),
  route: connectionRoute,
});

const tlsMatch = fields({ ...connectionMatch, sniHosts: required(listOf(host, { min: 1 })) });
const tlsRoute = fields({ match: required(listOf(tlsMatch, { min: 1 })), route: connectionRoute });

const shape = fields({
  hosts: ruled(listOf(host), distinct(String), noOverlap),
  gateways: gatewayNames,
  http: listOf(httpRoute),
  tcp: listOf(tcpRoute),
  tls: listOf(tlsRoute),
  exportTo,
});

type Spec = Output<typeof shape>;

/** One with no hosts is a delegate, which lends its routes to another. */
const delegateRules: Rule<Spec> = (spec, refuse) => {
  if (spec.hosts?.length) return;
  const needsHosts = spec.gateways?.length || spec.tcp?.length || spec.tls?.length;
  if (needsHosts || spec.http?.some((route) => route.delegate)) refuse("is required", "hosts");
};

const meshRules: Rule<Spec> = ({ hosts = [], gateways = [], http = [] }, refuse) => {
  if (gateways.some((gateway) => gateway !== "mesh")) return;
  hosts.forEach((name, index) => {
    if (name === "*" || MESH_SNI.test(name)) refuse(`${quote(name)} is allowed only with a gateway`, "hosts", index);
  });
  http.forEach((route, index) => {
    if (route.match?.some(usesClaims)) refuse("can match JWT claims only at a gateway", "http", index, "match");
  });
};

const sniRules: Rule<Spec> = ({ hosts = [], tls = [] }, refuse) => {
  tls.forEach((route, index) => {
    const names = route.match.flatMap((match) => match.sniHosts);
    for (const name of names.filter((sni) => !isIp(sni) && !hosts.some((pattern) => covers(pattern, sni)))) {
      refuse(`SNI host ${quote(name)} is not among spec.hosts`, "tls", index, "match");
    }
  });
};

const virtualService = ruled(shape, atLeastOne("http", "tcp", "tls"), delegateRules, meshRules, sniRules);

type Connections = Output<typeof tcpRoute> | Output<typeof tlsRoute>;

const toStreamRoutes = (layer: string, routes: readonly Connections[] = [], context: Context): StreamRoute[] =>
  routes.map(({ match = [], route }, index) => ({
    origin: { ...context.ref, field: `spec.${layer}[${index}]` },
    matches: nonEmpty(
      match.map((one) => ({
        ...toCallerMatch(one, context),
        subnets: one.destinationSubnets ?? [],
        serverNames: "sniHosts" in one ? sortedSet(one.sniHosts.map((name) => name.toLowerCase())) : [],
      })),
    ) ?? [ANY_CONNECTION],
    backends: route.map((backend) => toWeighted(backend, context)),
  }));

export const readVirtualService = reader(istioResource(virtualService, anything), ({ spec }, context) => {
  const routeSet: DelegatingRouteSet = {
    ...context.entity,
    hosts: [...new Set(spec.hosts?.map((name) => qualifyHost(name, context)))],
    gateways: sortedSet((nonEmpty(spec.gateways) ?? ["mesh"]).map((name) => qualifyGateway(name, context))),
    http: (spec.http ?? []).map((route, index) => toHttpRoute(route, index, context)),
    tcp: toStreamRoutes("tcp", spec.tcp, context),
    tls: toStreamRoutes("tls", spec.tls, context),
    exportTo: readExportTo(spec.exportTo, context),
  };
  const standsAlone = routeSet.hosts.length > 0 && !spec.http?.some((route) => route.delegate);
  return standsAlone ? { routeSets: [routeSet] } : { delegatingRouteSets: [routeSet] };
});
