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
import type { Kind } from "./kind.ts";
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
    Namespace: { shortName: "ns", versions: V1, read: readNamespace, clusterWide: true },
    Node: { shortName: "no", versions: V1, read: readNode, clusterWide: true },
    Pod: { shortName: "po", versions: V1, read: readPod },
    Secret: { versions: V1, read: readSecret },
    Service: { shortName: "svc", versions: V1, read: readService },
  },
  apps: {
    DaemonSet: { shortName: "ds", versions: V1, read: readTemplate },
    Deployment: { shortName: "deploy", versions: V1, read: readTemplate },
    StatefulSet: { shortName: "sts", versions: V1, read: readTemplate },
  },
  "discovery.k8s.io": {
    EndpointSlice: { versions: V1, read: readEndpointSlice },
  },
  "networking.k8s.io": {
    Ingress: { shortName: "ing", versions: V1, read: readIngress },
    IngressClass: { versions: V1, read: readIngressClass, clusterWide: true },
  },
  "networking.istio.io": {
    DestinationRule: { shortName: "dr", versions: NETWORKING, read: readDestinationRule },
    EnvoyFilter: { versions: ["v1alpha3"], read: readEnvoyFilter },
    Gateway: { shortName: "gw", versions: NETWORKING, read: readGateway },
    ProxyConfig: { versions: ["v1beta1"] },
    ServiceEntry: { shortName: "se", versions: NETWORKING, read: readServiceEntry },
    Sidecar: { versions: NETWORKING, read: readSidecar },
    VirtualService: { shortName: "vs", versions: NETWORKING, read: readVirtualService },
    WorkloadEntry: { shortName: "we", versions: NETWORKING, read: readWorkloadEntry },
    WorkloadGroup: { shortName: "wg", versions: NETWORKING, read: readWorkloadGroup },
  },
  "security.istio.io": {
    AuthorizationPolicy: { shortName: "ap", versions: V1_BETA, read: readAuthorizationPolicy, fallback: failClosed },
    PeerAuthentication: { shortName: "pa", versions: V1_BETA, read: readPeerAuthentication, fallback: strictInstead },
    RequestAuthentication: {
      shortName: "ra",
      versions: V1_BETA,
      read: readRequestAuthentication,
      fallback: refuseInstead,
    },
  },
  "telemetry.istio.io": {
    Telemetry: { shortName: "telemetry", versions: ["v1", "v1alpha1"], read: readTelemetry },
  },
  "extensions.istio.io": {
    TrafficExtension: { versions: ALPHA, read: readTrafficExtension, fallback: refuseGuarded },
    WasmPlugin: { versions: ALPHA, read: readWasmPlugin, fallback: refuseGuarded },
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
