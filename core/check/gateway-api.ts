/** The faults that a Gateway API resource's status gives, under the codes that Istio's own kinds get for them. */
import type { Flaw, RequestRule, StreamRule } from "../model/gateway-api.ts";
import { API_GATEWAY, type Finding, type Origin, refKey } from "../model/origin.ts";
import { deploymentOf } from "../resolve/gateway-api/deployment.ts";
import { gatewayAt, idOf, serviceHost, typeOf } from "../resolve/gateway-api/references.ts";
import { gatewayApiFlaws, toFinding } from "../resolve/gateway-api/status.ts";

import { namespaceOf } from "../resolve/topology.ts";
import { EFFECTS, gradeOf } from "./backends.ts";
import { lackedPort, missingHost, portsAt, servicesAt } from "./hosts.ts";
import { missingSecret } from "./secrets.ts";
import { at, doubted, error, hasGatewayIn, named, once, provedIf, type Survey } from "./survey.ts";

const backendsOf = ({ mesh }: Survey, origin: Origin) =>
  (mesh.apiRoutes.get(refKey(origin))?.rules ?? []).flatMap((rule: StreamRule & Partial<RequestRule>) => [
    ...rule.backends.map((to) => ({ to, role: "carries" as const })),
    ...(rule.mirrors ?? []).map(({ backend }) => ({ to: backend, role: "mirror" as const })),
  ]);

const byField = once((survey, origin: Origin) => new Map(backendsOf(survey, origin).map((it) => [it.to.field, it])));

const parentAt = ({ mesh }: Survey, origin: Origin, field = "") =>
  mesh.apiRoutes.get(refKey(origin))?.parents[Number(/^spec\.parentRefs\[(\d+)\]$/.exec(field)?.[1])];

/** A listener may go by the labels of a Namespace that the manifests leave out. */
function mayBeAdmitted(survey: Survey, origin: Origin, { field }: Flaw): boolean {
  const { mesh } = survey;
  const parent = parentAt(survey, origin, field);
  const listeners = (parent && gatewayAt(mesh, parent, origin)?.listeners) ?? [];
  return !namespaceOf(mesh, origin) && listeners.some(({ namespaces }) => typeof namespaces !== "string");
}

function missingParent(survey: Survey, origin: Origin, { field = "" }: Flaw): Finding[] | undefined {
  const { mesh, dossiers } = survey;
  const parent = parentAt(survey, origin, field);
  if (!parent) return undefined;
  const { namespace = origin.namespace, name } = parent;
  if (dossiers.get(idOf(parent, origin))?.valid === false) return [];
  const host = serviceHost(mesh, name, namespace);
  if (typeOf(parent) === "Service" && !servicesAt(survey, host)[0])
    return missingHost(survey, host, at(origin, field), "has no effect");
  if (typeOf(parent) !== API_GATEWAY || mesh.apiGateways.get(idOf(parent, origin))) return undefined;
  const message = `its routes are not served there: there is no ${named({ kind: "Gateway", namespace, name })} of Gateway API's`;
  return [
    provedIf(
      !mesh.settings.offline || hasGatewayIn(survey, namespace),
      error("missing-gateway", at(origin, field), message),
    ),
  ];
}

function refined(survey: Survey, origin: Origin, flaw: Flaw): Finding[] | undefined {
  const { mesh } = survey;
  const backend = byField(survey, origin).get(flaw.field ?? "");
  if (backend && flaw.reason === "BackendNotFound" && typeOf(backend.to) === "Service") {
    const host = serviceHost(mesh, backend.to.name, backend.to.namespace ?? origin.namespace);

    return missingHost(survey, host, at(origin, backend.to.field), EFFECTS[backend.role], gradeOf(backend));
  }
  // Another controller's class is installed with that controller.
  const lacksClass = flaw.field === "spec.gatewayClassName" && flaw.reason !== "Unsupported";
  if (mesh.settings.offline && lacksClass) return [doubted(toFinding(origin, flaw))];
  if (backend?.role === "carries" && flaw.reason !== "BackendNotFound") {
    const host = serviceHost(mesh, backend.to.name, backend.to.namespace ?? origin.namespace);
    // A ReferenceGrant is kept with what it grants.
    const isProved = flaw.reason !== "RefNotPermitted" || !mesh.settings.offline || servicesAt(survey, host).length > 0;
    return [provedIf(isProved, { ...toFinding(origin, flaw), severity: "error" })];
  }
  if (flaw.reason === "NotAllowedByListeners" && mayBeAdmitted(survey, origin, flaw))
    return [doubted(toFinding(origin, flaw))];
  if (flaw.reason === "NoMatchingParent") return missingParent(survey, origin, flaw);
  if (flaw.lacksCredential)
    return [missingSecret(survey, { ...origin, field: flaw.field }, `TLS handshakes fail: ${flaw.message}`)];
  const gateway = mesh.settings.offline && flaw.reason.startsWith("AddressNot") && mesh.apiGateways.get(refKey(origin));
  if (!gateway) return undefined;
  // A cluster would give it an address, and its Service may be installed apart.
  const isDeployed = deploymentOf(mesh, gateway).hosts.every((host) => servicesAt(survey, host)[0]);
  return flaw.reason === "AddressNotUsable" && isDeployed ? undefined : [];
}

function strayPorts(survey: Survey, origin: Origin): Finding[] {
  return backendsOf(survey, origin).flatMap(({ to, role }) => {
    const host = serviceHost(survey.mesh, to.name, to.namespace ?? origin.namespace);
    const ports = typeOf(to) === "Service" ? portsAt(survey, host) : [];
    if (!ports[0] || to.port === undefined || ports.some(({ number }) => number === to.port)) return [];

    return gradeOf({ role })(
      "missing-port",
      at(origin, `${to.field}.port`),
      `${EFFECTS[role]}: ${lackedPort(host, ports, to.port)}`,
    );
  });
}

export const gatewayApiFindings = (survey: Survey): Finding[] => [
  ...gatewayApiFlaws(survey.mesh).flatMap(
    ({ origin, flaw }) => refined(survey, origin, flaw) ?? toFinding(origin, flaw),
  ),
  ...survey.mesh.apiRoutes.rows().flatMap(({ origin }) => strayPorts(survey, origin)),
];
