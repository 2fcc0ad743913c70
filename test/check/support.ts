import { ControlPlane, formatDiagnostic, parseManifests } from "../../core/index.ts";
import { manifest } from "../support/mesh.ts";

const VERSIONS = {
  AuthorizationPolicy: "security.istio.io/v1",
  Gateway: "networking.istio.io/v1",
  HTTPRoute: "gateway.networking.k8s.io/v1",
  EnvoyFilter: "networking.istio.io/v1alpha3",
  Telemetry: "telemetry.istio.io/v1",
};

export function resource(kind, id, spec, options?) {
  const text = manifest(kind, id, spec, options);
  return VERSIONS[kind] ? text.replace(/^apiVersion: .*/, `apiVersion: ${VERSIONS[kind]}`) : text;
}

export const apiGateway = (id, spec) => manifest("Gateway", id, spec).replace("v1", "gateway.networking.k8s.io/v1");

export const namespace = (name, labels = "istio-injection: enabled") =>
  `{ apiVersion: v1, kind: Namespace, metadata: { name: ${name}, labels: { ${labels} } } }`;

export const deployment = (id, labels, { spec = "", annotations = "" } = {}) =>
  manifest(
    "Deployment",
    id,
    `template: { metadata: { labels: { ${labels} }, annotations: { ${annotations} } }, spec: { ${spec} } }`,
  );

/** A Service, and a Deployment behind it with `version: v1` and an account of its name. */
export function app(id, { ports = "{ name: http, port: 80, targetPort: 8080 }", labels = "", metadata = "" } = {}) {
  const [, name] = id.split("/");
  return [
    manifest("Service", id, `selector: { app: ${name} }, ports: [${ports}]`, { metadata }),
    deployment(id, `app: ${name}, version: v1, ${labels}`, { spec: `serviceAccountName: ${name}` }),
  ];
}

export function planeWith(manifests, settings = {}) {
  const plane = new ControlPlane({ offline: true, ...settings });
  const { documents, diagnostics } = parseManifests(manifests.flat().join("\n---\n"));
  if (diagnostics.length > 0) throw new Error(diagnostics.map(formatDiagnostic).join("\n"));
  plane.apply({ put: documents, contain: true });
  return plane;
}

/** Each finding as `severity code Kind namespace/name: field: message`. */
export const checked = (manifests, settings = {}) =>
  planeWith(manifests, settings)
    .check()
    .map((it) => `${it.severity} ${it.code} ${formatDiagnostic(it)}`);
