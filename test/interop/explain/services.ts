import { podManifest } from "../harness/pods.ts";
import { API, CART, FAR, manifest, NO_SIDECAR, PORTS, type Target } from "./cast.ts";
import type { Draft } from "./draft.ts";

export const AUTHORIZER_PORT = 8001;
export const USES_WAYPOINT = { "istio.io/use-waypoint": "waypoint" };

export function service({ dice }: Draft, { namespace, name, address, selector }: Target) {
  const names = {
    http: "http",
    h2: dice.pick("http2", "grpc"),
    sniffed: "other",
    tcp: "tcp",
    tls: dice.pick("tls", "https"),
  };
  const ports = Object.entries(PORTS).map(([use, [port, targetPort]]) => ({ name: names[use], port, targetPort }));
  const labels =
    namespace === "farm" && dice.chance(0.8)
      ? { ...USES_WAYPOINT, "istio.io/ingress-use-waypoint": dice.pick("true", "false") }
      : undefined;
  const annotations = dice.maybe(0.05, () => ({ "networking.istio.io/exportTo": "." }));
  return manifest(
    "Service",
    `${namespace}/${name}`,
    { spec: { clusterIP: address, selector, ports } },
    { labels, annotations },
  );
}

export function destinationRule({ dice }: Draft, { host, name, namespace, selector }: Target) {
  const modes = selector ? ["ISTIO_MUTUAL", "ISTIO_MUTUAL", "DISABLE", "DISABLE", "SIMPLE"] : ["SIMPLE", "DISABLE"];
  const tls = () => {
    const mode = dice.pick(...modes);
    const subjectAltNames = dice.maybe(mode === "ISTIO_MUTUAL" ? 0.25 : 0, () => [
      "spiffe://cluster.local/ns/shop/sa/cart",
    ]);
    return { mode, subjectAltNames, insecureSkipVerify: mode === "SIMPLE" || undefined };
  };
  const spec = {
    host,
    trafficPolicy: {
      loadBalancer: { simple: dice.pick("ROUND_ROBIN", "RANDOM", "LEAST_REQUEST") },
      tls: dice.maybe(0.15, tls),
      portLevelSettings: dice.maybe(0.15, () => [{ port: { number: dice.pick(80, 9000) }, tls: tls() }]),
    },
    subsets: ["v1", "v2"].map((version) => ({
      name: version,
      labels: { version },
      trafficPolicy: dice.maybe(0.1, () => ({ tls: tls() })),
    })),
  };
  return manifest("DestinationRule", `${dice.chance(0.1) ? "bank" : namespace}/${name}`, { spec });
}

export function serviceEntries({ dice, isAmbient }: Draft): object[] {
  const protocols = { http: "HTTP", h2: "HTTP2", sniffed: undefined, tcp: "TCP", tls: "TLS" };
  const ports = (uses: string[], targeted: boolean) =>
    uses.map((name) => ({
      name,
      number: PORTS[name][0],
      protocol: protocols[name],
      targetPort: targeted ? PORTS[name][1] : undefined,
    }));
  // ztunnel skips the entry's waypoint if the entry's address is also an endpoint's, as it is with the first server.
  const endpoints = FAR.slice(dice.pick(0, 1)).map(({ name, address }) => ({
    address,
    labels: { version: name.slice(-2) },
  }));
  const api = {
    hosts: [API.host],
    addresses: dice.maybe(0.7, () => [dice.pick(API.address, API.address, `${API.address}/32`)]),
    resolution: dice.pick("STATIC", "STATIC", "DNS"),
    ports: ports(Object.keys(PORTS), true),
    endpoints,
  };
  if (api.resolution === "DNS") api.addresses &&= [API.address];
  const wild = {
    hosts: ["*.wild.test"],
    resolution: "NONE",
    ports: ports(["http", "tls"], false),
    exportTo: dice.pick(["*"], ["."]),
  };
  const guard = {
    hosts: ["guard.corp.test"],
    resolution: "STATIC",
    endpoints: endpoints.slice(-1),
    ports: [{ name: "http", number: AUTHORIZER_PORT, protocol: "HTTP" }],
  };
  const selects = api.resolution === "STATIC" && dice.chance(0.4);
  const machines = selects ? endpoints.map((it) => ({ ...it, labels: { ...it.labels, app: "api" } })) : [];
  const selecting = selects && {
    endpoints: undefined,
    workloadSelector: { labels: { app: "api" } },
    location: "MESH_INTERNAL",
  };
  const labels = dice.maybe(isAmbient && api.addresses ? 0.5 : 0, () => ({
    ...USES_WAYPOINT,
    "istio.io/use-waypoint-namespace": "farm",
  }));
  return [
    manifest("ServiceEntry", "shop/api", { spec: { ...api, ...selecting } }, { labels }),
    manifest("ServiceEntry", "shop/wild", { spec: wild }),
    manifest("ServiceEntry", "shop/guard", { spec: guard }),
    ...machines.map((spec) =>
      manifest("WorkloadEntry", `shop/far-${spec.labels.version}`, {
        spec: { ...spec, labels: { ...spec.labels, ...NO_SIDECAR } },
      }),
    ),
  ];
}

/** Other ways to the cart: a headless Service and an alias. And a pod of it that is never ready, and has no host. */
export function aroundCart({ dice }: Draft): object[] {
  const ports = ["http", "tcp"].map((name) => ({ name, port: PORTS[name][1] }));
  const unready = { ...CART.servers[0], name: "cart-new", address: "10.244.1.9", ready: false };
  return [
    manifest("Service", "shop/alias", { spec: { type: "ExternalName", externalName: CART.host } }),
    dice.maybe(0.5, () =>
      manifest("Service", "shop/ring", { spec: { clusterIP: "None", selector: CART.selector, ports } }),
    ),
    dice.maybe(0.5, () => JSON.parse(podManifest(unready))),
  ];
}
