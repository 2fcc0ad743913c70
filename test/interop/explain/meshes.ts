import { dump } from "js-yaml";
import type { PodSpec } from "../harness/index.ts";
import { podManifest } from "../harness/pods.ts";
import { Aims } from "./aims.ts";
import {
  AMBIENT,
  AMBIENT_SERVICES,
  API,
  DOOR,
  EDGE,
  FAR,
  LEGACY,
  manifest,
  PORTS,
  SERVICES,
  SIDECARS,
  type Target,
  TILL,
  WAYPOINT,
} from "./cast.ts";
import { Dice } from "./dice.ts";
import type { Draft, Keys } from "./draft.ts";
import { serviceRoutes } from "./gateway-api.ts";
import { egressGateway, istioGateway, kubernetesGateway } from "./gateways.ts";
import { authentication, authorization, EVERY_APP, peerAuthentications, type Subject, subjectsOf } from "./policies.ts";
import { DIRECT_BODY, meshRoutes } from "./virtual-services.ts";

export const AUTHORIZER_PORT = 8001;
const USES_WAYPOINT = { "istio.io/use-waypoint": "waypoint" };

export interface RandomMesh extends Draft {
  /** Every manifest, as YAML. */
  readonly text: string;
  readonly pods: readonly PodSpec[];
}

function service({ dice }: Draft, { namespace, name, address, selector }: Target) {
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

function destinationRule({ dice }: Draft, { host, name, namespace, selector }: Target) {
  const modes = selector ? ["ISTIO_MUTUAL", "ISTIO_MUTUAL", "DISABLE", "DISABLE", "SIMPLE"] : ["SIMPLE", "DISABLE"];
  const tls = () => {
    const mode = dice.pick(...modes);
    return { mode, insecureSkipVerify: mode === "SIMPLE" || undefined };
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

function serviceEntries({ dice }: Draft): object[] {
  const protocols = { http: "HTTP", h2: "HTTP2", sniffed: undefined, tcp: "TCP", tls: "TLS" };
  const ports = (uses: string[], targeted: boolean) =>
    uses.map((name) => ({
      name,
      number: PORTS[name][0],
      protocol: protocols[name],
      targetPort: targeted ? PORTS[name][1] : undefined,
    }));
  const endpoints = FAR.map(({ name, address }) => ({ address, labels: { version: name.slice(-2) } }));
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
    endpoints: endpoints.slice(1),
    ports: [{ name: "http", number: AUTHORIZER_PORT, protocol: "HTTP" }],
  };
  return Object.entries({ api, wild, guard }).map(([name, spec]) => manifest("ServiceEntry", `shop/${name}`, { spec }));
}

function sidecar({ dice }: Draft, id: string, workloadSelector?: object) {
  const hosts = dice.among(3, [
    "./*",
    "shop/*",
    "bank/*",
    "farm/*",
    "*/api.corp.test",
    "*/cart.shop.svc.cluster.local",
  ]);
  const outboundTrafficPolicy = dice.maybe(0.6, () => ({ mode: dice.pick("REGISTRY_ONLY", "ALLOW_ANY") }));
  const egress = [
    dice.maybe(0.2, () => ({ port: { number: 80, protocol: "HTTP", name: "http" }, hosts: ["shop/*"] })),
    { hosts: [...hosts, "istio-system/*"] },
  ].filter(Boolean);
  return manifest("Sidecar", id, { spec: { workloadSelector, egress, outboundTrafficPolicy } });
}

function meshConfig({ dice }: Draft) {
  const mesh = {
    outboundTrafficPolicy: { mode: dice.pick("ALLOW_ANY", "ALLOW_ANY", "REGISTRY_ONLY") },
    pathNormalization: {
      normalization: dice.pick("DEFAULT", "NONE", "BASE", "MERGE_SLASHES", "DECODE_AND_MERGE_SLASHES"),
    },
    enableAutoMtls: dice.chance(0.9),
    trustDomainAliases: dice.maybe(0.4, () => ["old.test"]),
    defaultConfig: { gatewayTopology: { numTrustedProxies: dice.pick(0, 1, 2) } },
    extensionProviders: [{ name: "guard", envoyExtAuthzHttp: { service: "guard.corp.test", port: AUTHORIZER_PORT } }],
  };
  return manifest("ConfigMap", "istio-system/istio", { data: { mesh: JSON.stringify(mesh) } });
}

/** A route that only the patched configuration has. */
function patch({ dice, aims }: Draft) {
  aims.add(EVERY_APP, { path: "/patched" });
  const value = {
    match: { prefix: "/patched" },
    direct_response: { status: 202, body: { inline_string: DIRECT_BODY } },
  };
  const match = { context: dice.pick("SIDECAR_INBOUND", "SIDECAR_OUTBOUND", "GATEWAY") };
  const configPatches = [{ applyTo: "HTTP_ROUTE", match, patch: { operation: "INSERT_FIRST", value } }];
  return manifest("EnvoyFilter", `${dice.pick("istio-system", "shop")}/patch`, { spec: { configPatches } });
}

function routes(draft: Draft, target: Target): object[] {
  const { dice } = draft;
  const from = (namespace: string) =>
    (target.selector && dice.chance(0.35) ? serviceRoutes : meshRoutes)(draft, target, `${namespace}/${target.name}`);
  const stranger = target.namespace === "shop" ? "bank" : "shop";
  return [...(dice.chance(0.7) ? from(target.namespace) : []), ...(dice.chance(0.15) ? from(stranger) : [])];
}

function waypoint({ dice }: Draft): object[] {
  const listeners = [{ name: "mesh", port: 15008, protocol: "HBONE" }];
  const ports = [{ name: "mesh", port: 15008, appProtocol: "hbone" }];
  const labels = { "istio.io/waypoint-for": dice.pick("all", "all", "service") };
  return [
    manifest(
      "gateway-api/Gateway",
      "farm/waypoint",
      { spec: { gatewayClassName: "istio-waypoint", listeners } },
      { labels },
    ),
    manifest(
      "Service",
      "farm/waypoint",
      { spec: { clusterIP: "10.96.2.3", selector: { app: "waypoint" }, ports } },
      { labels: { "gateway.istio.io/managed": "istio.io-mesh-controller" } },
    ),
  ];
}

function policies(draft: Draft, keys: Keys): object[] {
  const { dice, apps, isAmbient } = draft;
  const targeting = (id: string, kind: string, app: string): Subject => {
    const group = kind === "Service" ? "" : "gateway.networking.k8s.io";
    return { id: `${id}-target`, attachment: { targetRefs: [{ group, kind, name: id.split("/")[1] }] }, app };
  };
  const wide = ["istio-system", "shop", "bank", "farm"].map((it) => ({
    id: `${it}/all`,
    attachment: {},
    app: EVERY_APP,
  }));
  const waypoints = [targeting("farm/barn", "Service", "barn"), targeting("farm/waypoint", "Gateway", "barn")];
  const chances: [Subject[], number][] = [
    [subjectsOf(apps.filter((pod) => !pod.ztunnel)), 0.4],
    [subjectsOf(apps.filter((pod) => pod.ztunnel)), 0.25],
    [[...subjectsOf([EDGE]), targeting("shop/door", "Gateway", "door"), ...(isAmbient ? waypoints : [])], 0.25],
    [wide, 0.04],
  ];
  return chances.flatMap(([subjects, often]) =>
    subjects.flatMap((subject) => [
      ...authorization(draft, subject, often),
      ...(dice.chance(often * 2) ? [authentication(draft, subject, keys)] : []),
    ]),
  );
}

/** The pod with the labels that it has in this mesh. */
function dressed({ dice, isAmbient }: Draft, pod: PodSpec): PodSpec {
  const tunnel = isAmbient && pod === TILL && dice.chance(0.6) && { "networking.istio.io/tunnel": "http" };
  const served = pod.ztunnel && pod.namespace === "farm" && dice.chance(0.4) && USES_WAYPOINT;
  return { ...pod, labels: { ...pod.labels, ...tunnel, ...served } };
}

/** Mesh `number` is the same in every run. One in three has no ambient part, which changes what sidecars are sent. */
export function randomMesh(number: number, keys: Keys): RandomMesh {
  const dice = new Dice(`mesh ${number}`);
  const isAmbient = number % 3 !== 0;
  const apps = [...SIDECARS, LEGACY, ...(isAmbient ? AMBIENT : [])];
  const services = [...SERVICES, ...(isAmbient ? AMBIENT_SERVICES : [])];
  const draft = { dice, aims: new Aims(), isAmbient, apps, services };
  const pods = [...apps, EDGE, DOOR, ...(isAmbient ? [WAYPOINT] : [])].map((pod) => dressed(draft, pod));
  const manifests = [
    meshConfig(draft),
    ...pods.map((pod) => JSON.parse(podManifest(pod))),
    ...services.map((target) => service(draft, target)),
    ...serviceEntries(draft),
    ...(isAmbient ? waypoint(draft) : []),
    ...[...services, API].filter(() => dice.chance(0.95)).map((target) => destinationRule(draft, target)),
    ...services.flatMap((target) => routes(draft, target)),
    ...(dice.chance(0.3) ? egressGateway(draft) : routes(draft, API)),
    ...istioGateway(draft, keys),
    ...kubernetesGateway(draft, keys),
    dice.maybe(0.2, () => sidecar(draft, `${dice.pick("shop", "bank", "istio-system")}/default`)),
    dice.maybe(0.2, () => sidecar(draft, "shop/web", { labels: { app: "web" } })),
    dice.maybe(0.2, () => patch(draft)),
    ...peerAuthentications(draft),
    ...policies(draft, keys),
  ].filter(Boolean);
  const text = manifests.map((it) => dump(JSON.parse(JSON.stringify(it)))).join("---\n");
  return { ...draft, pods, text };
}
