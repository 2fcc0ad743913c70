/** Scenarios made of Istio's samples and shared test inputs, which ISTIO_SRC holds. */
import { globSync } from "node:fs";
import { join } from "node:path";
import { KINDS, type Labels } from "../core/index.ts";
import type { ServiceSpec } from "./controllers.ts";
import { gatewayDeployments } from "./gateways.ts";
import type { Known } from "./known.ts";
import { groupOf, keyOf, latest, type Manifest, namespaced, ofKind } from "./manifest.ts";
import type { PodInput } from "./pods.ts";
import { buildScenario, DATA, type Header, readDocuments, type Scenario } from "./scenario.ts";

interface Group extends Header {
  /** A pattern. Each file that it matches is a scenario. */
  readonly each: string;
  /** Files that go beneath each. */
  readonly with?: readonly string[];
  /** In ambient mode, the namespace that is given a waypoint called `waypoint`, and is labelled to use it. */
  readonly enrol?: string;
}

interface Index {
  readonly groups: readonly Group[];
  readonly known: Readonly<Record<string, readonly Known[]>>;
}

export interface DeploymentSpec {
  readonly template: {
    readonly metadata: { readonly labels: Labels; readonly annotations?: Labels };
    readonly spec: {
      readonly serviceAccountName?: string;
      readonly containers: readonly { readonly ports?: readonly { name?: string; containerPort: number }[] }[];
    };
  };
}

export function podOf({ metadata: { name, namespace }, spec }: Manifest<DeploymentSpec>): PodInput {
  const { labels, annotations = {} } = spec!.template.metadata;
  const { serviceAccountName: serviceAccount, containers } = spec!.template.spec;
  const ports = containers
    .flatMap((it) => it.ports ?? [])
    .map((it) => [it.name ?? `p${it.containerPort}`, it.containerPort]);
  const isInjected = { ...annotations, ...labels }["sidecar.istio.io/inject"] !== "false";
  const proxy = annotations["inject.istio.io/templates"] === "grpc-agent" ? "grpc" : isInjected ? "sidecar" : "none";
  return {
    name,
    namespace,
    labels,
    annotations,
    serviceAccount: serviceAccount || undefined,
    proxy,
    ports: Object.fromEntries(ports),
  };
}

/** Some of these files were never meant for an API server, or not for today's CRDs. */
function modernised(manifest: Manifest): Manifest {
  const { apiVersion, metadata } = manifest;
  const current = JSON.stringify(manifest, (key, value: unknown) => (key === "websocketUpgrade" ? undefined : value));
  return {
    ...(JSON.parse(current) as Manifest),
    apiVersion: apiVersion.replace("k8s.io/v1alpha2", "k8s.io/v1"),
    metadata: { ...metadata, name: metadata.name.toLowerCase() },
  };
}

const DUAL_STACK = { meshConfig: { defaultConfig: { proxyMetadata: { ISTIO_DUAL_STACK: "true" } } } };

/** What `istioctl waypoint apply --enroll-namespace` does. */
const enrolment = (namespace: string): Manifest[] => [
  {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: namespace, labels: { "istio.io/use-waypoint": "waypoint" } },
  },
  {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "Gateway",
    metadata: { name: "waypoint", namespace },
    spec: { gatewayClassName: "istio-waypoint", listeners: [{ name: "mesh", port: 15008, protocol: "HBONE" }] },
  },
];

function read(name: string, files: readonly string[], { enrol, ...header }: Omit<Group, "each" | "with">): Scenario {
  const written = [...(files.flatMap(readDocuments) as Manifest[]), ...(enrol ? enrolment(enrol) : [])];
  const all = latest(written.map(namespaced).map(modernised), keyOf);
  const manifests = all.filter((it) => it.kind !== "Deployment" && KINDS.get(groupOf(it))?.has(it.kind));
  const isDualStack = ofKind<ServiceSpec>(all, "Service").some(({ spec }) => spec?.ipFamilies?.includes("IPv6"));
  const deployed = ofKind<DeploymentSpec>(all, "Deployment").map((deployment, index) => ({
    ...podOf(deployment),
    ...(header.ambient && { proxy: "captured" as const }),
    ...(isDualStack && { addresses: [`10.244.1.${index + 1}`, `fd00:244::${index + 1}`] }),
  }));
  const pods = [...deployed, ...(header.pods ?? [])];
  const gateways = gatewayDeployments(manifests).map(({ pod }) => `${pod.namespace}/${pod.name}`);
  return buildScenario(
    name,
    { ...header, ...(isDualStack && DUAL_STACK), pods, proxies: [...header.proxies, ...gateways] },
    manifests,
  );
}

/** Each is named for its file: `samples/bookinfo.networking.bookinfo-gateway`, or `ambient-samples/...`. */
export function outsideScenarios(): Map<string, () => Scenario> {
  const source = process.env.ISTIO_SRC;
  if (!source) return new Map();
  const [{ groups, known }] = readDocuments(join(DATA, "outside.yaml")) as [Index];
  const entries = groups.flatMap(({ each, with: beneath = [], ...header }) => {
    const files = globSync(each, { cwd: source }).toSorted();
    if (files.length === 0) throw new Error(`${source} has no ${each}`);
    return files.map((file) => {
      const [area, ...path] = file.replaceAll(/^tests\/|\.yaml$/g, "").split("/");
      const name = `${header.ambient ? "ambient-" : ""}${area}/${path.join(".")}`;
      const paths = [...beneath, file].map((it) => join(source, it));
      return [
        name,
        () => read(name, paths, { ...header, known: [...(header.known ?? []), ...(known[name] ?? [])] }),
      ] as const;
    });
  });
  return new Map(entries);
}
