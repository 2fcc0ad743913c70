import { inReadingOrder, isSuppressed, surveyFindings } from "./check/index.ts";
import { compareText, uniqueBy } from "./base/order.ts";
import { type Diagnostic, type Finding, refKey } from "./model/origin.ts";
import { ingressFindings } from "./resolve/ingress-status.ts";
import { credentialFindings } from "./resolve/secret-findings.ts";
import { gatewayApiFindings } from "./resolve/gateway-api/status.ts";
import { delegationFindings } from "./resolve/delegation.ts";
import { gatewayFindings } from "./resolve/gateways/findings.ts";
import { telemetryFindings } from "./resolve/telemetry/findings.ts";
import { patchFindings } from "./render/envoy/patches/findings.ts";
import { destinationFindings } from "./resolve/destination-findings.ts";
import { bindingFindings } from "./resolve/waypoints/binding-findings.ts";
import { ambientPolicyFindings } from "./resolve/ambient/policy-findings.ts";
import type { Mesh } from "./resolve/mesh.ts";
import type { Store } from "./store.ts";

const CHECKS: readonly ((mesh: Mesh) => readonly Finding[])[] = [
  bindingFindings,
  destinationFindings,
  patchFindings,
  telemetryFindings,
  gatewayFindings,
  delegationFindings,
  ingressFindings,
  ambientPolicyFindings,
];

/** `check` has its own, which tell what is missing from what may be kept elsewhere. */
const REFERENCES = [gatewayApiFindings, credentialFindings];

const textOf = ({ origin, message }: Finding) => `${refKey(origin)} ${origin.field ?? ""} ${message}`;

/** What is valid on its own, and will not do what it seems to in this mesh. */
export function findingsOf(mesh: Mesh): Finding[] {
  const all = [...CHECKS, ...REFERENCES].flatMap((check) => check(mesh));
  return uniqueBy(all, textOf).toSorted((a, b) => compareText(textOf(a), textOf(b)));
}

/** Every resource's own diagnostics and every finding, but for those that annotations suppress. */
export function checkOf(mesh: Mesh, store: Store): Diagnostic[] {
  const survey = { mesh, dossiers: store.dossiers() };
  const findings = mesh.read(() =>
    surveyFindings(
      survey,
      CHECKS.flatMap((check) => check(mesh)),
    ),
  );
  const all = [...store.diagnostics(), ...findings.map((finding) => store.located(finding))];
  return inReadingOrder(all.filter((diagnostic) => !isSuppressed(survey, diagnostic)));
}
