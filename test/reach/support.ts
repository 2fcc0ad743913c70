import { manifest, planeOf } from "../support/mesh.ts";

export const resource = (apiVersion, kind, id, spec, metadata = {}) => {
  const [namespace, name] = id.split("/");
  return JSON.stringify({ apiVersion, kind, metadata: { namespace, name, ...metadata }, spec });
};

export const security = (kind, id, spec) => resource("security.istio.io/v1", kind, id, spec);
export const networking = (kind, id, spec) => resource("networking.istio.io/v1", kind, id, spec);
export const gatewayApi = (kind, id, spec) => resource("gateway.networking.k8s.io/v1", kind, id, spec);

export const STRICT = security("PeerAuthentication", "istio-system/default", { mtls: { mode: "STRICT" } });

export function deployment(id, { app = id.split("/")[1], account = app, labels = {} } = {}) {
  const metadata = { labels: { app, ...labels } };
  const template = { metadata, spec: { serviceAccountName: account, containers: [{ name: "app" }] } };
  return resource("apps/v1", "Deployment", id, { selector: { matchLabels: { app } }, template });
}

export const service = (id, ports = "{ name: http, port: 80 }") =>
  manifest("Service", id, `selector: { app: ${id.split("/")[1]} }, ports: [${ports}]`);

export const app = (id, options?) => [deployment(id, options), service(id, options?.ports)];

export const principal = (id) => `cluster.local/ns/${id.replace("/", "/sa/")}`;

/** An ALLOW policy for the app `id`. Each rule is its callers' ids, and perhaps an operation. */
export const allow = (id, ...rules) =>
  security("AuthorizationPolicy", id, {
    selector: { matchLabels: { app: id.split("/")[1] } },
    rules: rules.map(([callers, operation]) => ({
      from: [{ source: { principals: callers.map(principal) } }],
      to: operation && [{ operation }],
    })),
  });

export const offline = (...manifests) => planeOf(manifests.flat(), { offline: true });

export function grantOf(reach, from, to) {
  const { grants } = reach.services.find(({ id }) => id === to);
  const { kind } = reach.nodes.find(({ id }) => id === from);
  const isInside = kind !== "gateway" && kind !== "outside";
  return (
    grants.find(({ callers }) => callers?.includes(from)) ?? (isInside ? grants.find((it) => !it.callers) : undefined)
  );
}

/** Each caller's access to one service, and its encryption. */
export function callersOf(plane, to) {
  const reach = plane.reach();
  const grants = reach.nodes.filter((it) => it.workloads.length > 0).map((it) => [it.name, grantOf(reach, it.id, to)]);
  return Object.fromEntries(
    grants
      .filter(([, it]) => it)
      .map(([name, { access, encryption = "" }]) => [name, `${access} ${encryption}`.trim()]),
  );
}
