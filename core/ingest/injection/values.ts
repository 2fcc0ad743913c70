/** The `values` of the injector's ConfigMap. It holds much that only Istio's chart reads. */
import { isRecord } from "../../base/records.ts";
import type { InjectorValues } from "../../model/injection.ts";
import type { Mapping } from "../../model/pod.ts";
import type { Path } from "../document.ts";
import { errorAt, ignoredFieldAt, nearMiss, type Problem, unsupportedAt } from "../problem.ts";
import { describe } from "../schema/structure.ts";

const RESOURCES = { limits: { cpu: "2", memory: "1Gi" }, requests: { cpu: "100m", memory: "128Mi" } };

/** Istio 1.31's. Each also gives its value's type; an empty mapping stands for any Kubernetes object. */
const DEFAULTS: InjectorValues = {
  global: {
    hub: "registry.istio.io/release",
    tag: "1.31.0",
    variant: "",
    imagePullPolicy: "",
    imagePullSecrets: [],
    platform: "",
    caAddress: "",
    caName: "",
    pilotCertProvider: "istiod",
    trustBundleName: "",
    mountMtlsCerts: false,
    meshID: "",
    network: "",
    multiCluster: { clusterName: "" },
    logAsJson: false,
    logging: { level: "default:info" },
    nativeNftables: false,
    sds: { token: { aud: "istio-ca" } },
    sts: { servicePort: 0 },
    proxy: {
      image: "proxyv2",
      clusterDomain: "",
      logLevel: "warning",
      componentLogLevel: "misc:error",
      outlierLogPath: "",
      includeIPRanges: "*",
      excludeIPRanges: "",
      includeInboundPorts: "*",
      excludeInboundPorts: "",
      includeOutboundPorts: "",
      excludeOutboundPorts: "",
      privileged: false,
      capNetBindService: false,
      holdApplicationUntilProxyStarts: false,
      statusPort: 15020,
      readinessInitialDelaySeconds: 0,
      readinessPeriodSeconds: 15,
      readinessFailureThreshold: 4,
      startupProbe: { enabled: true, failureThreshold: 600 },
      tracer: "none",
      resources: RESOURCES,
      seccompProfile: {},
      lifecycle: {},
    },
    proxy_init: { image: "proxyv2", forceApplyIptables: false },
    waypoint: { resources: RESOURCES, affinity: {}, nodeSelector: {}, tolerations: [], topologySpreadConstraints: [] },
  },
  gateways: { securityContext: {}, seccompProfile: {} },
  pilot: {
    cni: { enabled: false, provider: "default" },
    crlConfigMapName: "",
    env: { ENABLE_CLUSTER_TRUST_BUNDLE_API: false },
  },
  sidecarInjectorWebhook: { rewriteAppHTTPProbe: true },
};

/** Any other key may be one that only Istio's chart reads, so only a slip for one of Luff's is reported. */
export function misspeltValues(written: unknown, path: Path, usual: unknown = DEFAULTS): Problem[] {
  if (!isRecord(written) || !isRecord(usual)) return [];
  return Object.entries(written).flatMap(([key, value]) => {
    if (Object.hasOwn(usual, key)) return misspeltValues(value, [...path, key], usual[key]);
    const meant = nearMiss(key, Object.keys(usual));
    return meant ? [ignoredFieldAt([...path, key], meant)] : [];
  });
}

/** A quantity that is null is one that the operator took out. */
function resourcesIn(written: Mapping): Mapping {
  const parts = Object.entries(written).flatMap(([part, amounts]) => {
    if (!isRecord(amounts)) return amounts == null ? [] : [[part, amounts] as const];
    const stated = Object.entries(amounts).filter(([, amount]) => amount != null);
    const quantities = Object.fromEntries(stated.map(([name, amount]) => [name, String(amount)]));
    return stated.length > 0 ? [[part, quantities] as const] : [];
  });
  return Object.fromEntries(parts);
}

/** Helm's `--set` and `--set-string` give a scalar whichever type it looks like, and templates only print it. */
function scalarLike(usual: unknown, written: unknown): unknown {
  if (typeof written !== "string" && typeof written !== "number" && typeof written !== "boolean") return undefined;
  const text = String(written);
  if (typeof usual === "string") return text;
  if (typeof usual === "number") return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
  return text === "true" || (text === "false" ? false : undefined);
}

const WORDS: Readonly<Record<string, string>> = { string: "text", number: "a whole number", boolean: "true or false" };

/** `complete` values are a chart's, in which Helm has dropped whatever was set to null. */
export function readValues(written: unknown, complete: boolean, root: Path, problems: Problem[]): InjectorValues {
  function read(usual: unknown, value: unknown, path: Path): unknown {
    const refuse = (what: string) => {
      problems.push(errorAt(path, `must be ${what}, not ${describe(value)}`));
      return usual;
    };
    if (usual === RESOURCES && (value === null || (complete && value === undefined))) return {};
    if (Array.isArray(usual)) return value == null ? usual : Array.isArray(value) ? value : refuse("a list");
    if (!isRecord(usual)) return value == null ? usual : (scalarLike(usual, value) ?? refuse(WORDS[typeof usual]!));
    const given = value ?? (usual === RESOURCES ? usual : {});
    if (!isRecord(given)) return refuse("a mapping");
    if (usual === RESOURCES) return resourcesIn(given);
    const keys = Object.keys(usual);
    if (keys.length === 0) return given;
    return Object.fromEntries(keys.map((key) => [key, read(usual[key], given[key], [...path, key])]));
  }
  const values = read(DEFAULTS, written, root) as InjectorValues;
  values.global.imagePullSecrets.forEach((name: unknown, index) => {
    const path = [...root, "global", "imagePullSecrets", index];
    if (typeof name !== "string") problems.push(errorAt(path, `must be a Secret's name, not ${describe(name)}`));
  });
  if (values.pilot.env.ENABLE_CLUSTER_TRUST_BUNDLE_API) {
    const message = "proxies would mount a ClusterTrustBundle, which Luff does not write, so they mount its ConfigMap";
    problems.push(unsupportedAt([...root, "pilot", "env", "ENABLE_CLUSTER_TRUST_BUNDLE_API"], message));
  }
  return values;
}
