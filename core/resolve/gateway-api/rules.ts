/** A route's rules, with their backends found. */
import { derive } from "../../graph/graph.ts";
import type { ApiRoute, BackendReference, Flaw, RequestRule, StreamRule } from "../../model/gateway-api.ts";
import type { ResourceRef } from "../../model/origin.ts";
import { type Backend, type HttpRoute, INVALID_BACKEND, type WeightedBackend } from "../../model/route.ts";
import { atHost } from "../indexes.ts";
import type { Mesh } from "../mesh.ts";
import { grantFlaw, serviceHost, typeOf } from "./references.ts";

const HOSTNAME = "Hostname.networking.istio.io";
const SERVICE_TYPES = ["Service", "ServiceImport.multicluster.x-k8s.io"];

/** Under istiod, a route with a backend that can never be valid routes nothing. */
const MALFORMED = "InvalidDestination";

function malformation(to: BackendReference): string | undefined {
  if (to.port === undefined) return "needs a port";
  if (typeOf(to) === HOSTNAME) return to.namespace && "a Hostname has no namespace";
  return to.name.includes(".") ? "must have the name of the Service, not its host name" : undefined;
}

/** Asked apart, so that an edit to a service translates none of the routes to it again. */
const serviceExists = derive((mesh: Mesh, host: string, namespace: string): boolean =>
  mesh.services
    .by(atHost)
    .get(host)
    .some(({ origin }) => origin.namespace === namespace),
);

/** A Service that does not exist keeps its place, and its share of the traffic fails. */
function follow(mesh: Mesh, to: BackendReference, from: ResourceRef, inMesh: boolean): [Backend, Flaw?] {
  // In the mesh a caller could dial the backend itself, so it needs no grant.
  const denied = inMesh ? undefined : grantFlaw(mesh, to, from);
  if (denied) return [INVALID_BACKEND, denied];
  const type = typeOf(to);
  if (type !== HOSTNAME && !SERVICE_TYPES.includes(type)) {
    return [INVALID_BACKEND, { reason: "InvalidKind", message: `${type} is not a kind of backend` }];
  }
  const message = malformation(to);
  if (message) return [INVALID_BACKEND, { reason: MALFORMED, message }];
  const { namespace = from.namespace, port } = to;
  const host = type === HOSTNAME ? to.name.toLowerCase() : serviceHost(mesh, to.name, namespace);
  if (serviceExists(mesh, host, namespace)) return [{ host, port }];
  const backend = /^[-*.a-z\d]+$/.test(host) ? { host, port } : INVALID_BACKEND;
  return [backend, { reason: "BackendNotFound", message: `${namespace} has no service ${host}` }];
}

export interface Rules {
  readonly http: readonly HttpRoute[];
  /** The backends of each rule. With none, connections are closed. */
  readonly streams: readonly (readonly WeightedBackend[])[];
  /** That which decides the status comes first. */
  readonly flaws: readonly Flaw[];
}

export function rulesOf(mesh: Mesh, route: ApiRoute, inMesh: boolean): Rules {
  const flaws: Flaw[] = [];
  const mirrorFlaws: Flaw[] = [];

  const backendsOf = (rule: StreamRule): WeightedBackend[] =>
    rule.backends.map((to) => {
      const [backend, flaw] = follow(mesh, to, route.origin, inMesh);
      if (flaw) flaws.push({ ...flaw, field: to.field });
      return { ...backend, weight: to.weight, headers: to.headers };
    });

  const mirrorsOf = (rule: RequestRule) =>
    rule.mirrors.flatMap(({ backend: to, percent }) => {
      const [backend, flaw] = follow(mesh, to, route.origin, inMesh);
      if (flaw) mirrorFlaws.push({ ...flaw, field: to.field });
      return flaw ? [] : { backend, percent };
    });

  function actionOf(rule: RequestRule): HttpRoute["action"] {
    const [backends, mirrors] = [backendsOf(rule), mirrorsOf(rule)];
    if (rule.redirect) return rule.redirect;
    if (backends.length === 0) return { type: "respond", status: 500 };
    return { type: "forward", ...rule.forwarding, backends, mirrors, missingStatus: 500 };
  }

  const toRoute = (rule: RequestRule): HttpRoute => {
    const { origin, name, matches, headers, cors } = rule;
    return { origin, name, matches, headers, cors, action: actionOf(rule) };
  };

  const rules =
    route.carries === "requests"
      ? { http: route.rules.map(toRoute), streams: [] }
      : { http: [], streams: route.rules.map(backendsOf) };
  const fatal = route.flaw ?? flaws.find(({ reason }) => reason === MALFORMED);
  if (fatal)
    return { http: [], streams: [], flaws: [{ ...fatal, message: `${fatal.message}; no rule of this route applies` }] };
  return { ...rules, flaws: [...flaws.toReversed(), ...mirrorFlaws] };
}
