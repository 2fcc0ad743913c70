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
  LEGACY,
  manifest,
  SERVICES,
  SIDECARS,
  type Target,
  WAYPOINT,
} from "./cast.ts";
import { Dice } from "./dice.ts";
import type { Draft, Keys } from "./draft.ts";
import { serviceRoutes } from "./gateway-api.ts";
import { egressGateway, ingress, istioGateway, kubernetesGateway } from "./gateways.ts";
import { authentication, authorization, EVERY_APP, peerAuthentications, type Subject, subjectsOf } from "./policies.ts";
import { aroundCart, AUTHORIZER_PORT, destinationRule, service, serviceEntries, USES_WAYPOINT } from "./services.ts";
import { asTemplates } from "./templates.ts";
import { DIRECT_BODY, meshRoutes } from "./virtual-services.ts";

export interface RandomMesh extends Draft {
  /** Every manifest, as YAML. */
  readonly text: string;
  /** What `explain` is given. */
  readonly input: string;
  readonly pods: readonly PodSpec[];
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
  const port = { number: dice.pick(8080, 7070), protocol: dice.pick("HTTP", "TCP"), name: "own" };
  const ingress = dice.maybe(workloadSelector ? 0.5 : 0, () => [{ port, defaultEndpoint: `127.0.0.1:${port.number}` }]);
  return manifest("Sidecar", id, { spec: { workloadSelector, ingress, egress, outboundTrafficPolicy } });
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
  const listeners = [{ name: "mesh", port: 15008, protocol: "HBONE", allowedRoutes: { namespaces: { from: "All" } } }];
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
function dressed({ dice, isAmbient, hasAddresses }: Draft, pod: PodSpec): PodSpec {
  // What a template becomes is the injector's doing, and under the ambient profile it labels every sidecar.
  const tunnel = isAmbient &&
    SIDECARS.includes(pod) &&
    dice.chance(hasAddresses ? 0.4 : 1) && { "networking.istio.io/tunnel": "http" };
  const served = pod.ztunnel && pod.namespace === "farm" && dice.chance(0.4) && USES_WAYPOINT;
  return { ...pod, labels: { ...pod.labels, ...tunnel, ...served } };
}

const yaml = (manifests: object[]) => manifests.map((it) => dump(JSON.parse(JSON.stringify(it)))).join("---\n");

/** Mesh `number` is the same in every run. One in three has no ambient part, which changes what sidecars are sent. */
export function randomMesh(number: number, keys: Keys): RandomMesh {
  const dice = new Dice(`mesh ${number}`);
  const isAmbient = number % 3 !== 0;
  const apps = [...SIDECARS, LEGACY, ...(isAmbient ? AMBIENT : [])];
  const services = [...SERVICES, ...(isAmbient ? AMBIENT_SERVICES : [])];
  const draft = { dice, aims: new Aims(), isAmbient, hasAddresses: number % 4 !== 0, apps, services };
  const pods = [...apps, EDGE, DOOR, ...(isAmbient ? [WAYPOINT] : [])].map((pod) => dressed(draft, pod));
  const manifests = [
    meshConfig(draft),
    ...pods.map((pod) => JSON.parse(podManifest(pod))),
    ...services.map((target) => service(draft, target)),
    ...serviceEntries(draft),
    ...aroundCart(draft),
    ...(isAmbient ? waypoint(draft) : []),
    ...[...services, API].filter(() => dice.chance(0.95)).map((target) => destinationRule(draft, target)),
    ...services.flatMap((target) => routes(draft, target)),
    ...(dice.chance(0.3) ? egressGateway(draft) : routes(draft, API)),
    ...istioGateway(draft, keys),
    ...kubernetesGateway(draft, keys),
    dice.maybe(0.25, () => ingress(draft)),
    dice.maybe(0.2, () => sidecar(draft, `${dice.pick("shop", "bank", "istio-system")}/default`)),
    dice.maybe(0.25, () => sidecar(draft, "shop/web", { labels: { app: "web" } })),
    dice.maybe(0.2, () => patch(draft)),
    ...peerAuthentications(draft),
    ...policies(draft, keys),
  ].filter(Boolean);
  const text = yaml(manifests);
  return { ...draft, pods, text, input: draft.hasAddresses ? text : yaml(asTemplates(manifests)) };
}
