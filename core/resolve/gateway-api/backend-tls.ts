/** BackendTLSPolicy, as destination rules and status. */
import { compareText, uniqueBy } from "../../base/order.ts";
import { type AncestorStatus, GATEWAY_CONTROLLER, MESH_CONTROLLER } from "../../model/gateway-api-status.ts";
import type { ApiRoute, BackendTlsPolicy, Flaw, ParentReference } from "../../model/gateway-api.ts";
import { API_GATEWAY } from "../../model/origin.ts";
import type { DestinationRule, OriginatedTls } from "../../model/traffic-policy.ts";
import type { Mesh } from "../mesh.ts";
import { isOurs } from "./attachment.ts";
import { contentFlaw, isFatal, sdsNameOf } from "./listener-tls.ts";
import { GENERATED, hostsOf, idOf, isServiceType, servicesAt, typeOf } from "./references.ts";
import { at, condition, present, type Report } from "./reports.ts";

export const byTarget = ({ targets, origin, ignored }: BackendTlsPolicy): Set<string> =>
  new Set(ignored ? [] : targets.filter(isServiceType).map((target) => idOf(target, origin)));

interface Trust {
  /** Absent for the system's roots. */
  readonly credentialName?: string;
  readonly refusal?: Flaw;
  readonly unresolved?: Flaw;
}

/** No proxy is ever sent this, so connections fail rather than go unverified or in plain text. */
const NO_CREDENTIAL = "invalid://";

function trustOf(mesh: Mesh, { authorities, origin }: BackendTlsPolicy): Trust {
  if (authorities === "System") return {};
  if (typeof authorities === "string") {
    const refusal = { reason: "Invalid", message: "must be System", field: "spec.validation.wellKnownCACertificates" };
    return { credentialName: NO_CREDENTIAL, refusal };
  }
  const first = authorities[0]!;
  const flaw =
    typeOf(first) === "ConfigMap"
      ? contentFlaw(mesh, sdsNameOf(first, origin), origin, "InvalidCACertificateRef")
      : { reason: "InvalidKind", message: `a CA must be in a ConfigMap, not ${typeOf(first)}` };
  if (!flaw) return { credentialName: sdsNameOf(first, origin) };
  const unresolved = { ...flaw, field: "spec.validation.caCertificateRefs[0]" };
  const credentialName = isFatal(mesh, flaw) ? NO_CREDENTIAL : sdsNameOf(first, origin);
  return { credentialName, unresolved, refusal: { ...unresolved, reason: "NoValidCACertificate" } };
}

const tlsOf = (mesh: Mesh, policy: BackendTlsPolicy): OriginatedTls => ({
  mode: "simple",
  sni: policy.hostname,
  subjectAltNames: policy.subjectAltNames.length > 0 ? policy.subjectAltNames : [policy.hostname],
  credentialName: trustOf(mesh, policy).credentialName,
  insecureSkipVerify: false,
});

/** For a service and for each of its ports, the oldest policy that names it. */
function winnersOf(mesh: Mesh, id: string) {
  const claims = mesh.backendTlsPolicies
    .by(byTarget)
    .get(id)
    .flatMap((policy) =>
      policy.targets.flatMap((target) =>
        isServiceType(target) && idOf(target, policy.origin) === id ? { policy, target } : [],
      ),
    );
  return uniqueBy(claims, ({ target }) => target.sectionName);
}

export function destinationRulesOf(mesh: Mesh, id: string): DestinationRule[] {
  const winners = winnersOf(mesh, id);
  if (!winners[0]) return [];
  const { policy: oldest, target } = winners[0];
  const services = servicesAt(mesh, target, oldest.origin);
  const whole = winners.find((it) => !it.target.sectionName);
  const ports = winners.flatMap(({ policy, target: { sectionName } }) => {
    const port = services[0]?.ports.find(({ name }) => name === sectionName);
    return port ? { port: port.number, policy: { tls: tlsOf(mesh, policy) } } : [];
  });
  if (!whole && ports.length === 0) return [];
  const policy = { all: whole ? { tls: tlsOf(mesh, whole.policy) } : {}, ports };
  return hostsOf(services).map((host) => ({
    id: `BackendTLSPolicy/${id}/${host}`,
    origin: oldest.origin,
    created: 0,
    name: [target.name, ...(target.kind === "Service" ? [] : [host.replaceAll(".", "-")]), GENERATED].join("~"),
    host,
    policy,
    subsets: [],
    underlay: true,
  }));
}

function targetFlaw(mesh: Mesh, policy: BackendTlsPolicy, target: ParentReference): Flaw | undefined {
  const { kind, name, sectionName } = target;
  const reason = "TargetNotFound";
  if (!isServiceType(target)) return { reason, message: `must be a Service or ServiceEntry, not ${typeOf(target)}` };
  const [service] = servicesAt(mesh, target, policy.origin);
  if (!service) return { reason, message: `${kind} ${name} does not exist` };
  if (sectionName && !service.ports.some((port) => port.name === sectionName)) {
    return { reason, message: `${kind} ${name} has no port named ${sectionName}` };
  }
  const winner = winnersOf(mesh, idOf(target, policy.origin)).find((it) => it.target.sectionName === sectionName)!;
  if (winner.policy === policy) return undefined;
  return { reason: "Conflicted", message: `the older BackendTLSPolicy ${winner.policy.origin.name} has this target` };
}

const byBackend = ({ rules, origin }: ApiRoute) =>
  new Set(rules.flatMap((rule) => rule.backends.filter(isServiceType).map((backend) => idOf(backend, origin))));

/** The Gateways of the routes that lead to `target`. One of the policy's own namespace is named without it. */
function gatewaysBefore(mesh: Mesh, { origin: from }: BackendTlsPolicy, target: ParentReference): ParentReference[] {
  return mesh.apiRoutes
    .by(byBackend)
    .get(idOf(target, from))
    .flatMap(({ parents, origin }) =>
      parents
        .filter((parent) => typeOf(parent) === API_GATEWAY && isOurs(mesh, idOf(parent, origin)))
        .map(({ group, kind, name, namespace = origin.namespace }) => ({
          group,
          kind,
          name,
          ...(namespace !== from.namespace && { namespace }),
        })),
    );
}

const MAX_ANCESTORS = 16;
const IGNORED = {
  reason: "IgnoredByIstio",
  message: "istio.io/ignore-policy-attachment leaves it to another controller",
};

/** Each target stands for the mesh. Those come first, since the list is short and a Gateway's says nothing more. */
export function policyReport(mesh: Mesh, policy: BackendTlsPolicy): Report {
  if (policy.ignored) {
    const conditions = [condition(policy, "Accepted", IGNORED)];
    const ancestors = policy.targets.map((ancestorRef) => ({
      ancestorRef,
      controllerName: MESH_CONTROLLER,
      conditions,
    }));
    return { status: { ancestors }, flaws: [] };
  }
  const { refusal, unresolved } = trustOf(mesh, policy);
  const targets = policy.targets.map((target, index) => {
    const flaw = at(`spec.targetRefs[${index}]`, targetFlaw(mesh, policy, target));
    const conditions = [condition(policy, "Accepted", flaw ?? refusal), condition(policy, "ResolvedRefs", unresolved)];
    return { target, flaw, conditions };
  });
  const gateways = targets.flatMap(({ target, flaw, conditions }): AncestorStatus[] =>
    flaw?.reason === "TargetNotFound"
      ? []
      : gatewaysBefore(mesh, policy, target).map((ancestorRef) => ({
          ancestorRef,
          controllerName: GATEWAY_CONTROLLER,
          conditions,
        })),
  );
  const keyOf = ({ ancestorRef }: AncestorStatus) => idOf(ancestorRef, policy.origin);
  const ancestors = [
    ...targets.map(({ target, conditions }) => ({ ancestorRef: target, controllerName: MESH_CONTROLLER, conditions })),
    ...uniqueBy(gateways, keyOf).toSorted((a, b) => compareText(keyOf(a), keyOf(b))),
  ];
  return {
    status: { ancestors: ancestors.slice(0, MAX_ANCESTORS) },
    flaws: present(refusal, ...targets.map(({ flaw }) => flaw)),
  };
}
