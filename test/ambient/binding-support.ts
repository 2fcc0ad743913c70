import { api } from "../gateway-api/support.ts";
import { manifest, pod, service } from "../support/mesh.ts";

export const USE = "istio.io/use-waypoint";

export const tagged = (labels = "", annotations = "") => ({
  metadata: `labels: { ${labels} }, annotations: { ${annotations} }`,
});

export const namespace = (name, labels?, annotations?) =>
  manifest("Namespace", `/${name}`, "", tagged(labels, annotations)).replace("namespace: ,", "");

export function waypointGateway(
  id,
  { labels = "", from = "from: Same", className = "istio-waypoint", rest = "" } = {},
) {
  const listener = `{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { ${from} } } }`;
  return api("Gateway", id, `gatewayClassName: ${className}, listeners: [${listener}]`, { ...tagged(labels), rest });
}

/** Its Gateway, its Service and its pod. */
export function waypoint(id, n, options?) {
  const name = id.split("/")[1];
  const managed = "gateway.istio.io/managed: istio.io-mesh-controller";
  return [
    waypointGateway(id, options),
    service(id, `10.96.9.${n}`, "{ name: mesh, port: 15008 }", tagged(managed)),
    pod(id, `10.1.9.${n}`, `app: ${name}, gateway.networking.k8s.io/gateway-name: ${name}, ${managed}`),
  ];
}

export const till = (labels?, annotations?) =>
  service("shop/till", "10.96.0.2", undefined, tagged(labels, annotations));

export const entry = (spec, labels?, annotations?) =>
  manifest(
    "ServiceEntry",
    "shop/far",
    `ports: [{ name: http, number: 80, protocol: HTTP }], ${spec}`,
    tagged(labels, annotations),
  );

export const policy = (spec, id = "shop/guard") =>
  manifest("AuthorizationPolicy", id, spec).replace("v1", "security.istio.io/v1");
