// The hosts that every random mesh runs on, and the Services in front of them. Rules, protocols and labels vary.
import { type HostSpec, type PodSpec, ZTUNNEL_KIND } from "../harness/index.ts";

/** A Service's port and the pod's, by what is usually spoken there. */
export const PORTS = { http: [80, 8080], h2: [81, 8081], sniffed: [7000, 7070], tcp: [9000, 9090], tls: [443, 8443] };
const POD_PORTS = Object.values(PORTS).map(([, target]) => target);

const pod = (id: string, address: string, labels, rest: Partial<PodSpec>): PodSpec => {
  const [namespace, name] = id.split("/");
  return { namespace, name, address, labels, serviceAccount: labels.app, ports: POD_PORTS, ...rest };
};

const PROXY = { sidecar: "delta", agent: "luff" } as const;
const DELTA = { ...PROXY, bootstrapFlags: ["--metadata", "ENABLE_HBONE=true"] };
const SOTW = { ...DELTA, sidecar: "sotw" } as const;
const ambient = (id: string, address: string, labels) =>
  pod(id, address, { ...labels, "istio.io/dataplane-mode": "ambient" }, { ztunnel: ZTUNNEL_KIND });
const GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name";

const WEB = pod("shop/web", "10.244.0.1", { app: "web" }, DELTA);
const TILL = pod("bank/till", "10.244.3.1", { app: "till", version: "v1", pool: "vault" }, SOTW);
export const SIDECARS = [
  WEB,
  pod("shop/cart-v1", "10.244.1.1", { app: "cart", version: "v1" }, DELTA),
  pod("shop/cart-v2", "10.244.1.2", { app: "cart", version: "v2", pool: "stock" }, SOTW),
  TILL,
];
export const NO_SIDECAR = { "sidecar.istio.io/inject": "false" };
export const LEGACY = pod(
  "shop/legacy",
  "10.244.1.129",
  { app: "legacy", version: "v1", pool: "stock", ...NO_SIDECAR },
  {},
);
export const AMBIENT = [
  ambient("farm/barn-v1", "10.244.4.1", { app: "barn", version: "v1" }),
  ambient("farm/barn-v2", "10.244.4.2", { app: "barn", version: "v2" }),
  ambient("bank/teller", "10.244.3.2", { app: "teller", version: "v2", pool: "vault" }),
];
export const WAYPOINT = pod(
  "farm/waypoint",
  "10.244.2.3",
  { app: "waypoint", [GATEWAY_NAME]: "waypoint", "gateway.istio.io/managed": "istio.io-mesh-controller" },
  { ...PROXY, waypoint: true, ports: [] },
);
const GATEWAY = { ...PROXY, gateway: true, ports: [] };
/** Serves Istio's Gateways, for ingress and for egress. */
export const EDGE = pod("istio-system/edge", "10.244.2.1", { app: "edge", istio: "ingressgateway" }, GATEWAY);
/** Serves a Gateway of Gateway API. */
export const DOOR = pod("shop/door", "10.244.2.2", { app: "door", [GATEWAY_NAME]: "door" }, GATEWAY);

export const PODS = [...SIDECARS, LEGACY, ...AMBIENT, WAYPOINT, EDGE, DOOR];

const server = (name: string, address: string): HostSpec => ({
  name,
  address,
  ports: Object.values(PORTS).flat(),
});
export const VISITOR: HostSpec = { name: "visitor", address: "192.0.2.1" };
/** Servers outside the cluster. */
export const FAR = [server("far-v1", "198.51.100.1"), server("far-v2", "198.51.100.2")];

export const idOf = ({ namespace, name }) => `${namespace}/${name}`;

/** Something that a route can lead to. */
export interface Target {
  readonly name: string;
  readonly namespace: string;
  readonly host: string;
  /** What DNS would give for it. */
  readonly address: string;
  readonly servers: readonly (HostSpec | PodSpec)[];
  /** Present for a Service. */
  readonly selector?: Readonly<Record<string, string>>;
}

function service(id: string, address: string, selector): Target {
  const [namespace, name] = id.split("/");
  const selected = ({ labels }) => Object.entries(selector).every(([key, value]) => labels[key] === value);
  const servers = PODS.filter((it) => it.namespace === namespace && selected(it));
  return { namespace, name, host: `${name}.${namespace}.svc.cluster.local`, address, selector, servers };
}

export const CART = service("shop/cart", "10.96.0.2", { app: "cart" });
export const SERVICES = [
  service("shop/web", "10.96.0.1", { app: "web" }),
  CART,
  service("shop/legacy", "10.96.0.3", { app: "legacy" }),
  // With a sidecar and without.
  service("shop/stock", "10.96.0.4", { pool: "stock" }),
  service("bank/till", "10.96.0.5", { app: "till" }),
];
export const AMBIENT_SERVICES = [
  service("farm/barn", "10.96.0.6", { app: "barn" }),
  service("farm/loft", "10.96.0.7", { app: "barn", version: "v2" }),
  // With a sidecar and with a ztunnel.
  service("bank/vault", "10.96.0.8", { pool: "vault" }),
];

export const EGRESS_PORT = 9443;
export const EDGE_SERVICE = service("istio-system/edge", "10.96.2.1", { app: "edge" });
export const DOOR_SERVICE = service("shop/door-istio", "10.96.2.2", { app: "door" });

/** A ServiceEntry's host. */
export const API: Target = {
  name: "api",
  namespace: "shop",
  host: "api.corp.test",
  address: FAR[0].address,
  servers: FAR,
};

export const ALL_SERVICES = [...SERVICES, ...AMBIENT_SERVICES, EDGE_SERVICE, DOOR_SERVICE];

const API_VERSIONS = {
  Service: "v1",
  Secret: "v1",
  ConfigMap: "v1",
  Ingress: "networking.k8s.io/v1",
  EnvoyFilter: "networking.istio.io/v1alpha3",
  AuthorizationPolicy: "security.istio.io/v1",
  PeerAuthentication: "security.istio.io/v1",
  RequestAuthentication: "security.istio.io/v1",
};

/** `kind` may start with `gateway-api/`. */
export function manifest(kind: string, id: string, body: object, metadata?: object) {
  const [name, namespace] = id.split("/").toReversed();
  const [own, group] = kind.split("/").toReversed();
  const apiVersion = group ? "gateway.networking.k8s.io/v1" : (API_VERSIONS[kind] ?? "networking.istio.io/v1");
  return { apiVersion, kind: own, metadata: { name, namespace, ...metadata }, ...body };
}
