/** Istio's annotations. No schema covers them, so a slip in one is otherwise silent. */
import { parseCidr } from "../../base/ip.ts";
import { isRecord } from "../../base/records.ts";
import { SUPPRESS } from "../../model/notes.ts";
import { TEMPLATE_PATHS } from "../../model/workload.ts";
import type { Path } from "../document.ts";
import { readProxyAnnotation } from "../injection/proxy-config.ts";
import { isError, nearMiss, type Problem, quote } from "../problem.ts";

/** Names by their prefix, under the kinds that they act on. */
const HOMES: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "*": {
    "galley.istio.io": "analyze-suppress",
    "gateway.istio.io": "controller-version",
    "istio.io": "rev ignore-policy-attachment",
  },
  // A Gateway API Gateway hands its annotations on to its pods and its Service.
  "Pod Gateway": {
    "ambient.istio.io": "bypass-inbound-capture dns-capture",
    "inject.istio.io": "templates",
    "istio.io": "reroute-virtual-interfaces",
    "prometheus.istio.io": "merge-metrics scrape-targets secure-port",
    "readiness.status.sidecar.istio.io": "applicationPorts failureThreshold initialDelaySeconds periodSeconds",
    "sidecar.istio.io": `agentLogLevel bootstrapOverride capNetBindService componentLogLevel discoveryAddress extraStatTags inject
      interceptionMode logLevel nativeSidecar proxyCPU proxyCPULimit proxyImage proxyImageType proxyMemory
      proxyMemoryLimit rewriteAppHTTPProbers statsCompression statsEvictionInterval statsFlushInterval
      statsHistogramBins statsHistogramBuckets statsInclusionPrefixes statsInclusionRegexps statsInclusionSuffixes
      status userVolume userVolumeMount`,
    "status.sidecar.istio.io": "port",
    "traffic.sidecar.istio.io": `excludeInboundPorts excludeInterfaces excludeOutboundIPRanges excludeOutboundPorts
      includeInboundPorts includeOutboundIPRanges includeOutboundPorts kubevirtInterfaces`,
  },
  "Pod Gateway WorkloadEntry WorkloadGroup": { "proxy.istio.io": "config overrides health-checks-enabled" },
  "Pod ServiceEntry WorkloadEntry WorkloadGroup": { "ambient.istio.io": "redirection" },
  "Service Gateway": {
    "alpha.istio.io": "canonical-serviceaccounts kubernetes-serviceaccounts",
    "networking.istio.io": "exportTo",
    "traffic.istio.io": "nodeSelector",
  },
  "Service ServiceEntry Namespace Gateway": {
    "istio.io": "use-waypoint-canary-weight",
    "networking.istio.io": "traffic-distribution",
  },
  "Gateway GatewayClass": {
    "ambient.istio.io": "waypoint-inbound-binding xfcc-include-client-identity",
    "gateway.istio.io": "name-override service-account",
    "networking.istio.io": "address-type service-type",
  },
  AuthorizationPolicy: { "istio.io": "dry-run" },
  EnvoyFilter: { "envoyfilter.istio.io": "referenced-services" },
  Ingress: { "kubernetes.io": "ingress.class" },
  Namespace: { "topology.istio.io": "controlPlaneClusters" },
  ServiceEntry: { "istio.io": "connect-strategy" },
  WorkloadEntry: { "istio.io": "autoRegistrationGroup connectedAt disconnectedAt workloadController" },
};

let kindsByName: ReadonlyMap<string, readonly string[]> | undefined;

const known = () =>
  (kindsByName ??= new Map(
    Object.entries(HOMES).flatMap(([kinds, prefixes]) =>
      Object.entries(prefixes).flatMap(([prefix, names]) =>
        names.split(/\s+/).map((name) => [`${prefix}/${name}`, kinds.split(" ")] as const),
      ),
    ),
  ));

const STATS = "proxyStatsMatcher in the annotation proxy.istio.io/config";

const SUCCESSORS: Readonly<Record<string, string>> = {
  "sidecar.istio.io/inject": "the label of the same name",
  "sidecar.istio.io/discoveryAddress": "discoveryAddress in the annotation proxy.istio.io/config",
  "sidecar.istio.io/extraStatTags": "a Telemetry's tagOverrides",
  "sidecar.istio.io/statsInclusionPrefixes": STATS,
  "sidecar.istio.io/statsInclusionRegexps": STATS,
  "sidecar.istio.io/statsInclusionSuffixes": STATS,
  "traffic.sidecar.istio.io/kubevirtInterfaces": "istio.io/reroute-virtual-interfaces",
};

/** These act only as labels. */
const LABELS = /^istio\.io\/(?:dataplane-mode|use-waypoint|use-waypoint-namespace|waypoint-for|ingress-use-waypoint)$/;

const isPort = (text: string) => /^\d{1,5}$/.test(text) && Number(text) <= 65_535;
const listOf = (isItem: (text: string) => boolean) => (text: string) =>
  text === "" || text.split(",").every((item) => isItem(item.trim()));
const [ports, ranges] = [listOf(isPort), listOf((text) => text.includes("/") && parseCidr(text) !== undefined)];
const shaped = (pattern: RegExp) => (text: string) => pattern.test(text);

function isProxyConfig(text: string): boolean {
  const problems: Problem[] = [];
  readProxyAnnotation(text, [], problems);
  return !problems.some(isError);
}

/** The values that the injector refuses a pod for. */
const FORMS: readonly (readonly [name: RegExp, what: string, holds: (value: string) => boolean])[] = [
  [/\/interceptionMode$/, "REDIRECT, TPROXY or NONE", shaped(/^(?:REDIRECT|TPROXY|NONE)$/)],
  [/^status\..*\/port$/, "a port", isPort],
  [/(?:Seconds|Threshold)$/, "a whole number below 2147483648", (text) => /^\d+$/.test(text) && Number(text) < 2 ** 31],
  [/\/includeInboundPorts$/, '"*", or ports with commas between', (text) => text === "*" || ports(text)],
  [/\/exclude\w+Ports$/, "ports with commas between", ports],
  // Each goes into a rule as it is, where iptables reads LOW:HIGH as a range, and nftables LOW-HIGH.
  [/\/includeOutboundPorts$/, "ports with commas between", listOf((item) => item.split(/[:-](.*)/s, 2).every(isPort))],
  [/\/includeOutboundIPRanges$/, '"*", or CIDR blocks with commas between', (text) => text === "*" || ranges(text)],
  [/\/excludeOutboundIPRanges$/, "CIDR blocks with commas between", ranges],
  [/\/merge-metrics$/, "true or false", shaped(/^(?:[01tf]|true|false)$/i)],
  [
    /\/proxy(?:CPU|Memory)/,
    "a quantity, such as 500m or 1Gi",
    shaped(/^(?:\+?(?:\d+(?:\.\d*)?|\.\d+)(?:[numkMGTPE]|[KMGTPE]i|[eE][-+]?\d+)?)?$/),
  ],
  [/^proxy\.istio\.io\/config$/, "a ProxyConfig in YAML", isProxyConfig],
  [/[iI]nterfaces$/, "names of network interfaces with commas between", listOf(shaped(/^[a-z][\w.-]{0,14}$/i))],
];

/** What is wrong with the value of one of a pod's annotations. */
export function valueFault(name: string, value: string): string | undefined {
  const [, what, holds] = (known().has(name) && FORMS.find(([pattern]) => pattern.test(name))) || [];
  return holds && !holds(value) ? `${quote(value)} is not ${what}` : undefined;
}

function faultsOf(name: string, value: unknown, kind: string, labels: unknown): [code: string, message: string][] {
  const kinds = known().get(name);
  if (LABELS.test(name)) return [["misplaced-annotation", "has no effect as an annotation; make it a label"]];
  if (!kinds) {
    const meant = nearMiss(name, known().keys());
    return [["unknown-annotation", `is no annotation of Istio's${meant ? `; did you mean ${quote(meant)}?` : ""}`]];
  }
  const faults: [string, string][] = [];
  const successor = !(isRecord(labels) && name in labels) && SUCCESSORS[name];
  if (successor) faults.push(["deprecated-annotation", `is deprecated; use ${successor}`]);
  const fault = typeof value === "string" && valueFault(name, value);
  if (kinds[0] !== "*" && !kinds.includes(kind)) {
    const template = kinds[0] === "Pod" && TEMPLATE_PATHS.get(kind);
    const home = template ? `in ${template.join(".")}.metadata` : `on the kind ${kinds[0]}`;
    faults.push(["misplaced-annotation", `has no effect here; it belongs ${home}`]);
  } else if (fault) {
    faults.push(["invalid-annotation", `${fault}, so the injector refuses the pod`]);
  }
  return faults;
}

/** Istio's own controllers write what starts with `internal.`, and its installer `operator.` and `install.`. */
const isIstios = (name: string) =>
  (/^(?:[\w.-]+\.)?istio\.io\//.test(name) && !/^(?:internal|operator|install)\./.test(name)) ||
  name === "kubernetes.io/ingress.class";

/** For the `metadata` at `path`. A pod template's kind is Pod. */
export function annotationProblems(metadata: unknown, kind: string, path: Path): Problem[] {
  if (!isRecord(metadata) || !isRecord(metadata.annotations)) return [];
  return Object.entries(metadata.annotations).flatMap(([name, value]) =>
    (isIstios(name) && name !== SUPPRESS ? faultsOf(name, value, kind, metadata.labels) : []).map(
      ([code, message]): Problem => ({
        severity: code === "deprecated-annotation" ? "info" : "warning",
        code,
        message,
        path: [...path, "annotations", name],
      }),
    ),
  );
}
