/** Istio's conventions that Kubernetes kinds and its own share. */
import type { Labels } from "../base/labels.ts";
import { sortedSet } from "../base/order.ts";
import type { Preference } from "../model/locality.ts";
import type { ExportTo } from "../model/origin.ts";
import type { Protocol, ServicePort } from "../model/service.ts";
import { type Locality, offersTunnel, type Tunnel } from "../model/workload.ts";
import { errorAt, type Problem, quote } from "./problem.ts";

/** By lower-case name. MySQL and Redis are plain TCP, as they are in istiod by default. */
export const PROTOCOLS: ReadonlyMap<string, Protocol | "udp"> = new Map([
  ["http", "http"],
  ["http_proxy", "http"],
  ["http2", "http2"],
  ["grpc", "grpc"],
  ["grpc-web", "grpc"],
  ["https", "tls"],
  ["tls", "tls"],
  ["tcp", "tcp"],
  ["mongo", "tcp"],
  ["mysql", "tcp"],
  ["redis", "tcp"],
  ["udp", "udp"],
]);

/** Of a protocol's name, or of a port's, which may go on after a hyphen. */
export function variantOf(declared = ""): Pick<ServicePort, "variant"> {
  if (/^grpc-web/i.test(declared)) return { variant: "grpc-web" };
  if (/^mysql(?:-|$)/i.test(declared)) return { variant: "mysql" };
  return /^mongo(?:-|$)/i.test(declared) ? { variant: "mongo" } : {};
}

export const WORKLOAD_NAME_LABEL = "service.istio.io/workload-name";

export const trimLocality = (locality: string): Locality =>
  locality
    .split("/", 3)
    .join("/")
    .replace(/\/{1,2}$/, "");

/** A label cannot hold a slash, so it separates the parts with dots. */
export function labelledLocality(labels: Labels): Locality | undefined {
  const label = labels["topology.istio.io/locality"] ?? labels["istio-locality"];
  return label ? trimLocality(label.replaceAll(".", "/")) : undefined;
}

/** Whether a workload says that it takes mesh TLS, if it says either way. */
export function labelledSidecar(labels: Labels): boolean | undefined {
  const mode = labels["security.istio.io/tlsMode"];
  return mode === undefined ? undefined : mode === "istio";
}

/** The CNI agent sets it once a pod's traffic is redirected, which is later than its namespace asks for that. */
export const REDIRECTION = "ambient.istio.io/redirection";

export function statedTunnel(labels: Labels = {}, annotations: Labels = {}): Tunnel | undefined {
  if (offersTunnel(labels)) return "native";
  return annotations[REDIRECTION] === "enabled" ? "captured" : undefined;
}

export const CANARY_WEIGHT = "istio.io/use-waypoint-canary-weight";

export const TRAFFIC_DISTRIBUTION = "networking.istio.io/traffic-distribution";

const PREFERENCES: ReadonlyMap<string, Preference> = new Map([
  ["preferclose", "zone"],
  ["prefersamezone", "zone"],
  ["prefersamenode", "node"],
]);

export const toPreference = (written = ""): Preference | undefined => PREFERENCES.get(written.toLowerCase());

/** No webhook checks the annotation, so a value that is not known only turns the preference off. */
export function annotatedPreference(annotations: Labels | undefined, problems: Problem[]): Preference | undefined {
  const written = annotations?.[TRAFFIC_DISTRIBUTION];
  const preference = toPreference(written);
  if (!written || preference) return preference;
  const message = `${quote(written)} is not PreferSameZone, PreferClose or PreferSameNode, so no endpoint is preferred`;
  problems.push({ ...errorAt(["metadata", "annotations", TRAFFIC_DISTRIBUTION], message), severity: "warning" });
  return "any";
}

export function toExportTo(namespaces: readonly string[] | undefined): ExportTo | undefined {
  if (!namespaces?.length) return undefined;
  if (namespaces.includes("*")) return ["*"];
  return namespaces.includes("~") ? [] : sortedSet(namespaces);
}
