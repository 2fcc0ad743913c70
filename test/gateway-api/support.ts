import { kindName } from "../../core/model/origin.ts";
import { manifest, pod, service } from "../support/mesh.ts";

const GROUP = "gateway.networking.k8s.io";

export const api = (kind, id, spec, options?) =>
  manifest(kind, id, spec, options).replace(/^apiVersion: .*/, `apiVersion: ${GROUP}/v1`);

export const refOf = (kind, id) => {
  const [namespace, name] = id.split("/");
  return { kind: kindName(GROUP, kind), namespace, name };
};

export const WEB = "{ name: web, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }";

export const gateway = (listeners = WEB, rest = "", options?) =>
  api("Gateway", "edge/door", `gatewayClassName: istio, listeners: [${listeners}], ${rest}`, options);

export const DOOR = "{ name: door, namespace: edge }";
export const TO_TILL = "backendRefs: [{ name: till, port: 80 }]";

export const httpRoute = (id, rules = `{ ${TO_TILL} }`, { parents = DOOR, hosts = "", ...options } = {}) =>
  api("HTTPRoute", id, `parentRefs: [${parents}], hostnames: [${hosts}], rules: [${rules}]`, options);

export const grant = (namespace, fromKind, fromNamespace, to) =>
  api(
    "ReferenceGrant",
    `${namespace}/grant`,
    `from: [{ group: ${GROUP}, kind: ${fromKind}, namespace: ${fromNamespace} }], to: [{ group: "", ${to} }]`,
  );

/** The Service and pod of the Gateway `edge/door`, and two services with a pod each. */
export const CAST = [
  service("edge/door-istio", "10.96.0.1", "{ name: http, port: 80, targetPort: 8080 }, { name: https, port: 443 }"),
  pod("edge/door", "10.1.0.1", "app: door-istio"),
  service("shop/till", "10.96.0.2", "{ name: http, port: 80 }, { name: https, port: 443 }, { name: tcp, port: 9000 }"),
  pod("shop/till", "10.1.0.2", "app: till"),
  service("bank/vault", "10.96.0.3"),
  pod("bank/vault", "10.1.0.3", "app: vault"),
];

export function statusOf(plane, kind, id) {
  const watch = plane.watchStatuses(() => {});
  const status = watch.get(refOf(kind, id));
  watch.stop();
  return status;
}

/** The reason of each condition that tells of trouble. */
export const troubles = ({ conditions }) =>
  Object.fromEntries(
    conditions.flatMap(({ type, status, reason }) =>
      (status === "True") === (type === "Conflicted") ? [[type, reason]] : [],
    ),
  );
