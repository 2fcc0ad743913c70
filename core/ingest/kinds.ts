import { readProxyConfigResource } from "./injection/proxy-config.ts";
import { readDestinationRule } from "./istio/destination-rule.ts";
import { readServiceEntry } from "./istio/service-entry.ts";
import { readSidecar } from "./istio/sidecar.ts";
import { readVirtualService } from "./istio/virtual-service.ts";
import { readWorkloadEntry } from "./istio/workload-entry.ts";
import { readWorkloadGroup } from "./istio/workload-group.ts";
import { readEndpointSlice } from "./kubernetes/endpoint-slice.ts";
import { readNamespace, readNode } from "./kubernetes/cluster.ts";
import { readPod, readTemplate } from "./kubernetes/pod.ts";
import { CONFIG_MAP } from "./kubernetes/config-map.ts";
import { readIngress, readIngressClass } from "./kubernetes/ingress.ts";
import { readSecret } from "./kubernetes/secret.ts";
import { readService } from "./kubernetes/service.ts";
import { readGateway } from "./istio/gateway.ts";
import { readEnvoyFilter } from "./istio/envoy-filter.ts";
import { readTelemetry } from "./telemetry/telemetry.ts";
import { refuseGuarded } from "./extensions/refusal.ts";
import { readTrafficExtension } from "./extensions/traffic-extension.ts";
import { readWasmPlugin } from "./extensions/wasm-plugin.ts";
import { GATEWAY_API_KINDS } from "./gateway-api/kinds.ts";
import { type Kind, later } from "./kind.ts";
import { failClosed, readAuthorizationPolicy } from "./security/authorization.ts";
import { readRequestAuthentication, refuseInstead } from "./security/request-authentication.ts";
import { readPeerAuthentication, strictInstead } from "./security/peer-authentication.ts";

const V1 = ["v1"];
const V1_BETA = ["v1", "v1beta1"];
const ALPHA = ["v1alpha1"];
const NETWORKING = ["v1", "v1beta1", "v1alpha3"];

const TABLE: Readonly<Record<string, Readonly<Record<string, Kind>>>> = {
  "": {
    ConfigMap: CONFIG_MAP,
    Endpoints: { shortName: "ep", versions: V1 },
    Namespace: { shortName: "ns", versions: V1, read: later(() => readNamespace), clusterWide: true },
    Node: { shortName: "no", versions: V1, read: later(() => readNode), clusterWide: true },
    Pod: { shortName: "po", versions: V1, read: later(() => readPod) },
    Secret: { versions: V1, read: later(() => readSecret) },
    Service: { shortName: "svc", versions: V1, read: later(() => readService) },
  },
  apps: {
    DaemonSet: { shortName: "ds", versions: V1, read: later(() => readTemplate) },
    Deployment: { shortName: "deploy", versions: V1, read: later(() => readTemplate) },
    StatefulSet: { shortName: "sts", versions: V1, read: later(() => readTemplate) },
  },
  "discovery.k8s.io": {
    EndpointSlice: { versions: V1, read: later(() => readEndpointSlice) },
  },
  "networking.k8s.io": {
    Ingress: { shortName: "ing", versions: V1, read: later(() => readIngress) },
    IngressClass: { versions: V1, read: later(() => readIngressClass), clusterWide: true },
  },
  "networking.istio.io": {
    DestinationRule: { shortName: "dr", versions: NETWORKING, read: later(() => readDestinationRule) },
    EnvoyFilter: { versions: ["v1alpha3"], read: later(() => readEnvoyFilter) },
    Gateway: { shortName: "gw", versions: NETWORKING, read: later(() => readGateway) },
    ProxyConfig: { versions: ["v1beta1"], read: later(() => readProxyConfigResource) },
    ServiceEntry: { shortName: "se", versions: NETWORKING, read: later(() => readServiceEntry) },
    Sidecar: { versions: NETWORKING, read: later(() => readSidecar) },
    VirtualService: { shortName: "vs", versions: NETWORKING, read: later(() => readVirtualService) },
    WorkloadEntry: { shortName: "we", versions: NETWORKING, read: later(() => readWorkloadEntry) },
    WorkloadGroup: { shortName: "wg", versions: NETWORKING, read: later(() => readWorkloadGroup) },
  },
  "security.istio.io": {
    AuthorizationPolicy: {
      shortName: "ap",
      versions: V1_BETA,
      read: later(() => readAuthorizationPolicy),
      fallback: later(() => failClosed),
    },
    PeerAuthentication: {
      shortName: "pa",
      versions: V1_BETA,
      read: later(() => readPeerAuthentication),
      fallback: later(() => strictInstead),
    },
    RequestAuthentication: {
      shortName: "ra",
      versions: V1_BETA,
      read: later(() => readRequestAuthentication),
      fallback: later(() => refuseInstead),
    },
  },
  "telemetry.istio.io": {
    Telemetry: { shortName: "telemetry", versions: ["v1", "v1alpha1"], read: later(() => readTelemetry) },
  },
  "extensions.istio.io": {
    TrafficExtension: {
      versions: ALPHA,
      read: later(() => readTrafficExtension),
      fallback: later(() => refuseGuarded),
    },
    WasmPlugin: { versions: ALPHA, read: later(() => readWasmPlugin), fallback: later(() => refuseGuarded) },
  },
  "gateway.networking.k8s.io": GATEWAY_API_KINDS,
};

/** Kinds by API group, then by name. */
export const KINDS: ReadonlyMap<string, ReadonlyMap<string, Kind>> = new Map(
  Object.entries(TABLE).map(([group, kinds]) => [group, new Map(Object.entries(kinds))]),
);

/** A kind's name in the API server's paths. */
export const pluralOf = (kind: string): string =>
  `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/ss$/, "sse")}s`;
