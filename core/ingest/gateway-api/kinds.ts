import { type Kind, later } from "../kind.ts";
import { unsupportedAt } from "../problem.ts";
import type { Reader } from "../resource.ts";
import { readGateway, readGatewayClass, readListenerSet } from "./gateway.ts";
import { readBackendTlsPolicy, readReferenceGrant } from "./policies.ts";
import { readGrpcRoute, readHttpRoute, readTcpRoute, readTlsRoute } from "./routes.ts";

/** A cluster's CRDs may be newer than Luff. A field that they let through is no slip, and must not take a route down. */
function tolerant(strict: Reader): Reader {
  const read: Reader = (value, reading) => {
    const facts = strict(value, reading);
    if (!reading.discovered || Object.keys(facts).length === 0) return facts;
    reading.problems.forEach(({ code, path }, index, problems) => {
      if (code === "unknown-field")
        problems[index] = unsupportedAt(path, "Luff does not know this field, so it has no effect");
    });
    return facts;
  };
  return Object.assign(read, { schema: strict.schema });
}

export const GATEWAY_API_KINDS: Readonly<Record<string, Kind>> = {
  BackendTLSPolicy: { versions: ["v1", "v1alpha3"], read: later(() => tolerant(readBackendTlsPolicy)) },
  Gateway: { shortName: "gtw", versions: ["v1", "v1beta1"], read: later(() => tolerant(readGateway)) },
  GatewayClass: {
    shortName: "gc",
    versions: ["v1", "v1beta1"],
    clusterWide: true,
    read: later(() => tolerant(readGatewayClass)),
  },
  GRPCRoute: { versions: ["v1"], read: later(() => tolerant(readGrpcRoute)) },
  HTTPRoute: { versions: ["v1", "v1beta1"], read: later(() => tolerant(readHttpRoute)) },
  ListenerSet: { versions: ["v1"], read: later(() => tolerant(readListenerSet)) },
  ReferenceGrant: {
    shortName: "refgrant",
    versions: ["v1", "v1beta1"],
    read: later(() => tolerant(readReferenceGrant)),
  },
  TCPRoute: { versions: ["v1", "v1alpha2"], read: later(() => tolerant(readTcpRoute)) },
  TLSRoute: { versions: ["v1", "v1alpha3", "v1alpha2"], read: later(() => tolerant(readTlsRoute)) },
  UDPRoute: { versions: ["v1", "v1alpha2"] },
};
