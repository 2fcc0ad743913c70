/** What istiod would deploy for each Gateway API Gateway, and the status by which a waypoint is found. */
import { groupBy } from "../core/base/order.ts";
import type { Labels } from "../core/index.ts";
import type { ServiceSpec } from "./controllers.ts";
import { groupOf, type Manifest, ofKind } from "./manifest.ts";
import type { PodInput } from "./pods.ts";

interface GatewaySpec {
  readonly gatewayClassName: string;
  readonly addresses?: readonly { readonly type?: string }[];
  readonly infrastructure?: { readonly labels?: Labels; readonly annotations?: Labels };
  readonly listeners: readonly { readonly name: string; readonly port: number; readonly protocol: string }[];
}

interface ListenerSetSpec extends Pick<GatewaySpec, "listeners"> {
  readonly parentRef: { readonly name: string };
}

interface Deployed {
  readonly pod: PodInput;
  readonly service: Manifest;
}

const NAME_LABEL = "gateway.networking.k8s.io/gateway-name";
const UNCAPTURED = { "istio.io/dataplane-mode": "none" };

/** One that names a Service of its own is left alone. */
const managed = (manifests: readonly Manifest[], className: string) =>
  ofKind<GatewaySpec>(manifests, "Gateway").filter(
    (it) =>
      groupOf(it) === "gateway.networking.k8s.io" &&
      it.spec?.gatewayClassName === className &&
      !it.spec.addresses?.some(({ type }) => type === "Hostname"),
  );

function gatewayOf(
  { metadata, spec }: Manifest<GatewaySpec>,
  manifests: readonly Manifest[],
  ambient: boolean,
): Deployed {
  const { namespace } = metadata;
  const name = `${metadata.name}-istio`;
  const selector = { [NAME_LABEL]: metadata.name };
  const added = ofKind<ListenerSetSpec>(manifests, "ListenerSet")
    .filter((set) => set.spec?.parentRef.name === metadata.name)
    .flatMap((set) => set.spec!.listeners);
  const ports = [...groupBy([...spec!.listeners, ...added], ({ port }) => port)].map(([port, [{ protocol }]]) => ({
    name: `port-${port}`,
    port,
    appProtocol: protocol.toLowerCase(),
  }));
  return {
    pod: {
      name,
      namespace,
      proxy: "router",
      labels: { ...selector, ...(ambient && UNCAPTURED) },
      serviceAccount: name,
    },
    service: { apiVersion: "v1", kind: "Service", metadata: { name, namespace }, spec: { selector, ports } },
  };
}

function waypointOf({ metadata, spec }: Manifest<GatewaySpec>): Deployed {
  const { name, namespace } = metadata;
  const selector = { [NAME_LABEL]: name };
  const labels = {
    ...(spec!.infrastructure?.labels ?? metadata.labels),
    ...selector,
    "gateway.networking.k8s.io/gateway-class-name": spec!.gatewayClassName,
    "gateway.istio.io/managed": "istio.io-mesh-controller",
  };
  const annotations = { ...(spec!.infrastructure?.annotations ?? metadata.annotations) };
  const listeners = [{ name: "status-port", port: 15021, protocol: "TCP" }, ...spec!.listeners];
  const ports = [...groupBy(listeners, ({ port }) => port).values()].map(([{ name, port, protocol }]) => ({
    name,
    port,
    appProtocol: protocol.toLowerCase(),
  }));
  const nearest = { "networking.istio.io/traffic-distribution": "PreferClose" };
  return {
    pod: { name, namespace, proxy: "waypoint", labels, annotations, serviceAccount: name },
    service: {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name, namespace, labels, annotations: { ...nearest, ...annotations } },
      spec: { selector, ports },
    },
  };
}

export const gatewayDeployments = (manifests: readonly Manifest[], ambient = false): Deployed[] => [
  ...managed(manifests, "istio").map((gateway) => gatewayOf(gateway, manifests, ambient)),
  ...(ambient ? managed(manifests, "istio-waypoint").map(waypointOf) : []),
];

/** The waypoints that were written with no status, each with the addresses of its Service. */
export function readyWaypoints(manifests: readonly Manifest[], services: readonly Manifest<ServiceSpec>[]): Manifest[] {
  return managed(manifests, "istio-waypoint")
    .filter(({ status }) => !status)
    .map((gateway) => {
      const { name, namespace } = gateway.metadata;
      const { spec } = services.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace)!;
      const addresses = [
        ...(spec!.clusterIPs ?? [spec!.clusterIP]).map((value) => ({ type: "IPAddress", value })),
        { type: "Hostname", value: `${name}.${namespace}.svc.cluster.local` },
      ];
      return { ...gateway, status: { addresses } };
    });
}
