import type { Kind } from "../kind.ts";
import { readGateway, readGatewayClass, readListenerSet } from "./gateway.ts";
import { readBackendTlsPolicy, readReferenceGrant } from "./policies.ts";
import { readGrpcRoute, readHttpRoute, readTcpRoute, readTlsRoute } from "./routes.ts";

export const GATEWAY_API_KINDS: Readonly<Record<string, Kind>> = {
  BackendTLSPolicy: { versions: ["v1", "v1alpha3"], read: readBackendTlsPolicy },
  Gateway: { shortName: "gtw", versions: ["v1", "v1beta1"], read: readGateway },
  GatewayClass: { shortName: "gc", versions: ["v1", "v1beta1"], clusterWide: true, read: readGatewayClass },
  GRPCRoute: { versions: ["v1"], read: readGrpcRoute },
  HTTPRoute: { versions: ["v1", "v1beta1"], read: readHttpRoute },
  ListenerSet: { versions: ["v1"], read: readListenerSet },
  ReferenceGrant: { shortName: "refgrant", versions: ["v1", "v1beta1"], read: readReferenceGrant },
  TCPRoute: { versions: ["v1", "v1alpha2"], read: readTcpRoute },
  TLSRoute: { versions: ["v1", "v1alpha3", "v1alpha2"], read: readTlsRoute },
  UDPRoute: { versions: ["v1", "v1alpha2"] },
};
