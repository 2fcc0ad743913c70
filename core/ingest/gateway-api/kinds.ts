import type { Kind } from "../kind.ts";

export const GATEWAY_API_KINDS: Readonly<Record<string, Kind>> = {
  BackendTLSPolicy: { versions: ["v1", "v1alpha3"] },
  Gateway: { shortName: "gtw", versions: ["v1", "v1beta1"] },
  GatewayClass: { shortName: "gc", versions: ["v1", "v1beta1"], clusterWide: true },
  GRPCRoute: { versions: ["v1"] },
  HTTPRoute: { versions: ["v1", "v1beta1"] },
  ListenerSet: { versions: ["v1"] },
  ReferenceGrant: { shortName: "refgrant", versions: ["v1", "v1beta1"] },
  TCPRoute: { versions: ["v1", "v1alpha2"] },
  TLSRoute: { versions: ["v1", "v1alpha3", "v1alpha2"] },
  UDPRoute: { versions: ["v1", "v1alpha2"] },
};
