import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "@bufbuild/protobuf";
import { dump, loadAll } from "js-yaml";
import * as v from "valibot";
import { compareText } from "../core/base/order.ts";
import { isRecord } from "../core/base/records.ts";
import type { Identity } from "../core/index.ts";
import { REPOSITORY } from "../test/interop/harness/peers.ts";
import { type ServiceSpec, slicesOf, withAllocatedAddresses, withClusterIp } from "./controllers.ts";
import { gatewayDeployments, readyWaypoints } from "./gateways.ts";
import { type Known, KnownSchema } from "./known.ts";
import { keyOf, latest, type Manifest, namespaced, ofKind } from "./manifest.ts";
import { nodeMetadata, type Pod, podManifest, podName, PodSchema } from "./pods.ts";

export const DATA = join(REPOSITORY, "test/parity");

/** One connection to each control plane. */
export interface Client {
  /** `NAMESPACE/POD`. */
  readonly name: string;
  readonly role: Pod["proxy"];
  readonly node: {
    readonly id: string;
    readonly cluster: string;
    readonly userAgentName: string;
    readonly metadata: JsonObject;
  };
  readonly identity: Identity;
  /** What gRPC asks for by name. Envoy asks for every listener. */
  readonly listeners: readonly string[];
  /** The addresses that a ztunnel asks for by name. Without them it asks for all. */
  readonly onDemand?: readonly string[];
  /** Whether an Envoy also asks for the workloads that its telemetry looks peers up in. */
  readonly workloads?: boolean;
}

export interface Scenario {
  readonly name: string;
  readonly ambient: boolean;
  /** Oldest first. Those with equal timestamps are in the order in which Istio breaks ties. */
  readonly objects: readonly Manifest[];
  readonly clients: readonly Client[];
  readonly known: readonly Known[];
}

const json = v.optional(v.custom<JsonObject>(isRecord), {});

const ProxySchema = v.strictObject({
  pod: v.string(),
  metadata: json,
  config: json,
  dial: v.optional(v.array(v.string()), []),
  workloads: v.optional(v.boolean()),
  onDemand: v.optional(v.array(v.string())),
});

const HeaderSchema = v.strictObject({
  ambient: v.optional(v.boolean(), false),
  proxies: v.array(v.union([v.string(), ProxySchema])),
  pods: v.optional(v.array(PodSchema), []),
  meshConfig: json,
  known: v.optional(v.array(KnownSchema), []),
});

export type Header = v.InferInput<typeof HeaderSchema>;

/** What the Helm chart writes. */
const CHART = {
  defaultConfig: { discoveryAddress: "istiod.istio-system.svc:15012" },
  defaultProviders: { metrics: ["prometheus"] },
  enablePrometheusMerge: true,
  rootNamespace: "istio-system",
  trustDomain: "cluster.local",
};

/** What its ambient profile adds. */
const AMBIENT_PROFILE = {
  defaultConfig: { proxyMetadata: { ISTIO_META_ENABLE_HBONE: "true" } },
  serviceScopeConfigs: [
    {
      servicesSelector: { matchExpressions: [{ key: "istio.io/global", operator: "In", values: ["true"] }] },
      scope: "GLOBAL",
    },
  ],
};

const EPOCH = "2026-01-01T00:00:00Z";

/** As Helm merges values. */
const merged = (base: JsonObject, over: JsonObject): JsonObject => ({
  ...base,
  ...Object.fromEntries(
    Object.entries(over).map(([key, value]) => {
      const under = base[key];
      return [key, isRecord(under) && isRecord(value) ? merged(under as JsonObject, value as JsonObject) : value];
    }),
  ),
});

export const readDocuments = (file: string): unknown[] => loadAll(readFileSync(file, "utf8")).filter(Boolean);

function readCast(file: string) {
  const [{ pods }, ...manifests] = readDocuments(join(DATA, file)) as [Required<Pick<Header, "pods">>, ...Manifest[]];
  return { pods, manifests: manifests.map(namespaced) };
}

const CAST = readCast("cast.yaml");
const AMBIENT_CAST = readCast("cast-ambient.yaml");

function clientOf(entry: string | v.InferInput<typeof ProxySchema>, pods: readonly Pod[], mesh: JsonObject): Client {
  const proxy = v.parse(ProxySchema, typeof entry === "string" ? { pod: entry } : entry);
  const name = proxy.pod.includes("/") ? proxy.pod : `default/${proxy.pod}`;
  const pod = pods.find((each) => podName(each) === name);
  if (!pod) throw new Error(`proxies: there is no pod ${name}`);
  const { namespace, serviceAccount, proxy: role } = pod;
  if (role === "captured") throw new Error(`proxies: ${name} is captured, and its proxy is a ztunnel`);
  const type = role === "grpc" || role === "none" ? "sidecar" : role;
  const node = {
    id: `${type}~${pod.addresses[0]}~${pod.name}.${namespace}~${namespace}.svc.cluster.local`,
    cluster: role === "ztunnel" ? "" : `${pod.labels["app"] ?? pod.name}.${namespace}`,
    userAgentName: role === "grpc" ? "gRPC Go" : role === "ztunnel" ? "" : "envoy",
    metadata: { ...nodeMetadata(pod, merged(mesh["defaultConfig"] as JsonObject, proxy.config)), ...proxy.metadata },
  };
  const served = Object.values(pod.ports).map((port) => `xds.istio.io/grpc/lds/inbound/0.0.0.0:${port}`);
  const listeners = role === "grpc" ? [...proxy.dial, ...served] : [];
  return {
    name,
    role,
    node,
    identity: { namespace, serviceAccount },
    listeners,
    onDemand: proxy.onDemand,
    workloads: proxy.workloads,
  };
}

function inCreationOrder(manifests: readonly Manifest[]): Manifest[] {
  const rank = ({ metadata }: Manifest) => [metadata.creationTimestamp, metadata.name, metadata.namespace].join(" ");
  return manifests
    .map((manifest) => ({ ...manifest, metadata: { creationTimestamp: EPOCH, ...manifest.metadata } }))
    .toSorted((a, b) => compareText(rank(a), rank(b)));
}

/** Puts a header and its manifests on top of the cast. A pod or an object replaces one of the same name. */
export function buildScenario(name: string, given: unknown, manifests: readonly Manifest[]): Scenario {
  const parsed = v.safeParse(HeaderSchema, given);
  if (!parsed.success) throw new Error(v.summarize(parsed.issues));
  const header = parsed.output;
  const own = manifests.map(namespaced);
  const { ambient } = header;
  const casts = ambient ? [CAST, AMBIENT_CAST] : [CAST];
  const deployed = gatewayDeployments(own, ambient);
  const listed = v.parse(v.array(PodSchema), [
    ...casts.flatMap((it) => it.pods),
    ...deployed.map(({ pod }) => pod),
    ...header.pods,
  ]);
  const pods = latest(listed, podName).map((pod, at) => ({
    ...pod,
    hbone: pod.hbone ?? (ambient || undefined),
    addresses: pod.addresses ?? [`10.244.0.${at + 1}`],
  }));
  const mesh = merged(ambient ? merged(CHART, AMBIENT_PROFILE) : CHART, header.meshConfig);
  const metadata = { name: "istio", namespace: "istio-system" };
  const configMap = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { mesh: dump(mesh) } };
  const written = latest(
    [configMap, ...casts.flatMap((it) => it.manifests), ...deployed.map((it) => it.service), ...own],
    keyOf,
  );
  const services = ofKind<ServiceSpec>(written, "Service").map(withClusterIp);
  const objects = [
    ...written,
    ...services,
    ...services.flatMap((service) => slicesOf(service, pods)),
    ...ofKind<never>(written, "ServiceEntry").map(withAllocatedAddresses),
    ...(ambient ? readyWaypoints(written, services) : []),
    ...pods.map(podManifest),
  ];
  const namespaces = objects.flatMap(({ metadata: { namespace } }) =>
    namespace ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }] : [],
  );
  const clients = header.proxies.map((entry) => clientOf(entry, pods, mesh));
  if (latest(clients, (client) => client.name).length < clients.length)
    throw new Error("proxies: a pod is named twice");
  return {
    name,
    ambient,
    objects: inCreationOrder(latest([...namespaces, ...objects], keyOf)),
    clients,
    known: header.known,
  };
}

/** Each `AREA/NAME`, and what reads it. */
export function ownScenarios(): Map<string, () => Scenario> {
  const folder = join(DATA, "scenarios");
  return new Map(
    globSync("*/*.yaml", { cwd: folder })
      .toSorted()
      .map((file) => {
        const name = file.replace(/\.yaml$/, "");
        const read = () => {
          const [header, ...manifests] = readDocuments(join(folder, file));
          return buildScenario(name, header, manifests as Manifest[]);
        };
        return [name, read];
      }),
  );
}
