import { formatDiagnostic, snapshotToJson } from "../../core/index.ts";
import { manifest, meshConfig, planeOf, pod, service } from "../support/mesh.ts";

const of = (apiVersion, kind) => (id, spec, options?) =>
  manifest(kind, id, spec || " ", options).replace(/^apiVersion: .*/, `apiVersion: ${apiVersion}`);

export const telemetry = of("telemetry.istio.io/v1", "Telemetry");
export const envoyFilter = of("networking.istio.io/v1alpha3", "EnvoyFilter");
export const wasmPlugin = of("extensions.istio.io/v1alpha1", "WasmPlugin");
export const trafficExtension = of("extensions.istio.io/v1alpha1", "TrafficExtension");

const PORTS = "{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 9000 }";

export const BASE = [
  pod("shop/till", "10.1.0.1", "app: till"),
  pod("bank/vault", "10.1.0.2", "app: vault"),
  service("shop/till", "10.96.0.1", PORTS),
  service("watch/collector", "10.96.0.2", "{ name: grpc, port: 4317 }"),
];

export const COLLECTOR = "service: collector.watch.svc.cluster.local, port: 4317";

export const planeWith = (mesh, ...manifests) => planeOf([...BASE, meshConfig(mesh), ...manifests]);

export const proxyOf = (plane, id = "shop/till", overrides = {}) => ({
  ...plane.proxyOf(...id.split("/")),
  build: "istio",
  certificates: "pilot-agent",
  ...overrides,
});

/** The network filters of four chains of a sidecar, and the rest of what it is sent. */
export function chainsOf(plane, overrides = {}, id = "shop/till") {
  const json = snapshotToJson(plane.snapshot(proxyOf(plane, id, overrides)));
  const listener = (name) => json.listeners.find((it) => it.name === name);
  const inbound = (port) =>
    listener("virtualInbound").filterChains.find((it) => it.filterChainMatch.destinationPort === port)?.filters;
  const outbound = (name) => listener(name)?.filterChains[0].filters;
  const filters = { httpIn: inbound(8080), tcpIn: inbound(9000), httpOut: outbound("0.0.0.0_80") };
  return {
    ...json,
    ...filters,
    tcpOut: outbound("10.96.0.1_9000"),
    server: filters.httpIn?.at(-1).typedConfig,
    client: filters.httpOut?.at(-1).typedConfig,
    listener,
  };
}

export const findingsOf = (plane) => plane.findings().map(formatDiagnostic);
