import { parseManifests } from "../../core/index.ts";
import { planeOf, pod, rendered, service } from "../support/mesh.ts";

export const MANAGER = "envoy.filters.network.http_connection_manager";
export const TCP_PROXY = "envoy.filters.network.tcp_proxy";
export const ROUTER = "envoy.filters.http.router";
export const TILL = "outbound|80||till.shop.svc.cluster.local";

export const type = (name) => ({ "@type": `type.googleapis.com/envoy.extensions.${name}` });
export const MANAGER_TYPE = type("filters.network.http_connection_manager.v3.HttpConnectionManager");

export const lua = (name, code = "-- nothing") => ({
  name,
  typed_config: { ...type("filters.http.lua.v3.Lua"), default_source_code: { inline_string: code } },
});

export const patch = (applyTo, operation, match, value?, more = {}) => ({
  applyTo,
  match,
  patch: { operation, value, ...more },
});

export function envoyFilter(
  configPatches,
  { id = "shop/patch", metadata = {}, ...spec } = {} as Record<string, never>,
) {
  const [namespace, name] = id.split("/");
  return JSON.stringify({
    apiVersion: "networking.istio.io/v1alpha3",
    kind: "EnvoyFilter",
    metadata: { name, namespace, ...metadata },
    spec: { ...spec, configPatches },
  });
}

export const SHOP = [
  service("shop/till", "10.96.0.1", "{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 5432 }"),
  service("shop/cart", "10.96.0.2"),
  pod("shop/till", "10.1.0.1", "app: till"),
  pod("shop/cart", "10.1.0.2", "app: cart"),
];

/** What till's sidecar gets with one filter of these patches, and what is said about them. */
export function patchedBy(...patches) {
  const plane = planeOf([...SHOP, envoyFilter(patches)]);
  return { ...rendered(plane, "shop/till"), plane, said: said(plane) };
}

export const said = (plane): string[] =>
  plane
    .diagnostics()
    .filter(({ source }) => source.kind === "EnvoyFilter")
    .map(({ source, message }) => `${source.field}: ${message}`);

/** The diagnostics of a filter on its own. */
export function checked(text) {
  const { diagnostics } = planeOf([]).apply({ put: parseManifests(text).documents });
  return diagnostics.map(({ severity, source, message }) => `${severity} ${source.field}: ${message}`);
}

export const chainsOf = (listener) => [...(listener.filterChains ?? []), listener.defaultFilterChain ?? []].flat();
export const managersOf = (listener) =>
  chainsOf(listener).flatMap(({ filters = [] }) =>
    filters.filter(({ name }) => name === MANAGER).map((it) => it.typedConfig),
  );
export const names = (items) => items.map(({ name }) => name);

export const inHttp = (name?, rest = {}) => ({
  context: "SIDECAR_OUTBOUND",
  listener: { portNumber: 80, filterChain: { filter: { name: MANAGER, subFilter: name && { name } } } },
  ...rest,
});
