import { ControlPlane, formatDiagnostic } from "../../core/index.ts";
import { manifest } from "../support/mesh.ts";

const GROUPS = {
  Gateway: "networking.istio.io/v1",
  EnvoyFilter: "networking.istio.io/v1alpha3",
  AuthorizationPolicy: "security.istio.io/v1",
  HTTPRoute: "gateway.networking.k8s.io/v1",
  StatefulSet: "apps/v1",
  Ingress: "networking.k8s.io/v1",
};

export const resource = (kind, id, spec, options?) =>
  manifest(kind, id, spec, options).replace(/^apiVersion: .*/, (line) =>
    GROUPS[kind] ? `apiVersion: ${GROUPS[kind]}` : line,
  );

export const apiGateway = (id, spec) => resource("HTTPRoute", id, spec).replace("HTTPRoute", "Gateway");

export const namespace = (name, labels) =>
  `apiVersion: v1\nkind: Namespace\nmetadata: { name: ${name}, labels: { ${labels} } }`;

/** A Deployment whose pods have `app: NAME` up to its first hyphen, and run as that account. */
export function deployment(id, labels = "", annotations = "") {
  const app = id.split("/")[1].split("-")[0];
  const metadata = `labels: { app: ${app}, ${labels} }, annotations: { ${annotations} }`;
  return resource("Deployment", id, `template: { metadata: { ${metadata} }, spec: { serviceAccountName: ${app} } }`);
}

export const serviceOf = (id, ports = "{ name: http, port: 80, targetPort: 8080 }", rest = "") =>
  resource("Service", id, `selector: { app: ${id.split("/")[1]} }, ports: [${ports}], ${rest}`);

export const SHOP = [
  deployment("shop/web"),
  deployment("shop/legacy", 'sidecar.istio.io/inject: "false"'),
  deployment("shop/cart-v1", "version: v1"),
  deployment("shop/cart-v2", "version: v2"),
  serviceOf("shop/cart", "{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 9000 }"),
  serviceOf("shop/legacy"),
];

export const SUBSETS = resource(
  "DestinationRule",
  "shop/cart",
  "host: cart, subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]",
);

export const CART = "cart.shop.svc.cluster.local";

export const routes = (http, rest = "hosts: [cart]") =>
  resource("VirtualService", "shop/cart", `${rest}, http: [${http}]`);

export const to = (subset, rest = "") =>
  `route: [{ destination: { host: cart, port: { number: 80 }, subset: ${subset} }, ${rest} }]`;

export const strict = (id = "shop/default", rest = "") =>
  resource("PeerAuthentication", id, `mtls: { mode: STRICT }, ${rest}`);

export function meshOf(manifests, settings = { offline: true }) {
  const plane = new ControlPlane(settings);
  const { accepted, diagnostics } = plane.applyText([{ name: "mesh.yaml", text: manifests.join("\n---\n") }]);
  if (!accepted) throw new Error(diagnostics.map(formatDiagnostic).join("\n"));
  const ask = (url, rest = {}) => plane.explain({ from: "shop/web", url, ...rest });
  return Object.assign(ask, { plane });
}

export const shopWith = (...manifests) => meshOf([...SHOP, ...manifests]);

/** `Kind name field` of the last step of a stage, or of the last step of all. */
export function cause({ steps }, stage?) {
  const { source } = steps.findLast((step) => (stage ? step.stage === stage && step.source : true)) ?? {};
  return source && [source.kind, source.name, source.field].filter(Boolean).join(" ");
}

export const hops = ({ steps }) => [...new Set(steps.map(({ hop, at }) => `${hop} ${at}`))];

export const fates = ({ destinations }) =>
  destinations.map(({ subset, weight, verdict, status }) =>
    [subset, `${weight}%`, verdict, status].filter(Boolean).join(" "),
  );
