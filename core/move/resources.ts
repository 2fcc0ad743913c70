/** Of what `check` reports anyway, that which istiod treats otherwise. */
import { isInvalidity } from "../check/codes.ts";
import { at } from "../check/survey.ts";
import type { ClusterObject } from "../cluster/objects.ts";
import { isMeshGroup } from "../ingest/identify.ts";
import { REVISION_LABEL } from "../ingest/revision.ts";
import { API_GATEWAY, type Diagnostic } from "../model/origin.ts";
import { type Sighting, sighted } from "./codes.ts";
import { refOf, textAt } from "./inventory.ts";
import { type Detector, kindOf } from "./scene.ts";

/** As `Kind field`: what istiod does not act on either, where the diagnostic does not say so itself. */
const IDLE_IN_BOTH = [
  /^UDPRoute $/,
  /^Ingress /,
  /^Sidecar .*\.defaultEndpoint$/,
  /^Gateway .*\.cipherSuites\b/,
  /^EnvoyFilter .*\.match\.context$/,
  // They matter only between networks, which have a finding of their own.
  /^ConfigMap data\.(?:mesh\.serviceScopeConfigs|meshNetworks)$/,
];

/** Without these, certificates, trust or whole sets of resources are missing. */
const VITAL = [
  /^ConfigMap data\.mesh\.(?:ca|caCertificates|configSources)$/,
  /\.(?:credentialNames?(?:\[\d+\])?|caCertCredentialName|clientCertificateRef)$/,
];

function ofUnsupported({ source, message }: Diagnostic): Sighting[] {
  const place = `${source.kind} ${source.field ?? ""}`;
  if (message.includes("as in istiod") || IDLE_IN_BOTH.some((it) => it.test(place))) return [];
  const severity = VITAL.some((it) => it.test(place)) ? "error" : undefined;
  return [{ ...sighted("unsupported", source, message), severity }];
}

function ofDiagnostic(diagnostic: Diagnostic): Sighting[] {
  const { code, source, message } = diagnostic;
  if (isInvalidity(diagnostic)) return [sighted("invalid", source)];
  if (code === "unsupported") return ofUnsupported(diagnostic);
  if (code === "unknown-type") return [sighted(code, source)];
  if (code === "gateway-conflict") return message.includes("as in istiod") ? [] : [sighted(code, source, message)];
  if (code === "unsound-patch")
    return [sighted(message.includes("which must be last") ? "filter-after-terminal" : code, source)];
  const isOfProvider = source.field?.startsWith("data.mesh.extensionProviders") && message.includes("until then");
  return isOfProvider ? [sighted("provider-left-out", source)] : [];
}

/** Every revision reads a Gateway API Gateway: there the label only says which deploys it. */
const revisionLabels: Detector = ({ documents, mesh }) =>
  documents.flatMap(({ value }) => {
    const kind = kindOf(value);
    const [group = ""] = (textAt(value, "apiVersion") ?? "").split("/");
    const isBound = textAt(value, "metadata", "labels", REVISION_LABEL) === mesh.settings.revision;
    return isBound && isMeshGroup(group) && kind !== API_GATEWAY
      ? sighted("revision-label", at(refOf(kind, value as ClusterObject), `metadata.labels["${REVISION_LABEL}"]`))
      : [];
  });

export const RESOURCES: readonly Detector[] = [({ diagnostics }) => diagnostics.flatMap(ofDiagnostic), revisionLabels];
