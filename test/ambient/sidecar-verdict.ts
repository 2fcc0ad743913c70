/** What explain makes of a connection to a sidecar's inbound listener. It shares no code with the renderers. */
import { chainFor, inspect } from "../../core/explain/chains.ts";
import { unpack } from "../../core/explain/decoding.ts";
import { runHttpFilters, runNetworkFilters } from "../../core/explain/filters/index.ts";
import { HttpConnectionManagerSchema } from "../../core/gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";

const message = { headers: { ":method": ["GET"], ":path": ["/"], ":authority": ["till"] } };

/** Undefined for mutual TLS to a port that does not end it. `http` says what the caller speaks. */
export function sidecarAllows({ mesh, subject, listener }, { principal, sourceIp, destinationIp, port, http }) {
  const destination = { address: destinationIp, port };
  const inner = http ? { type: "http", message, http2: false } : { type: "opaque" };
  const protocols = http ? ["istio-http/1.1", "istio", "http/1.1"] : ["istio-peer-exchange", "istio"];
  const content = principal ? { type: "tls", handshake: { protocols }, inner } : inner;
  const chain = chainFor(listener, inspect(listener, destination, content));
  if (!chain) return false;
  if (principal && !chain.transportSocket) return undefined;
  const tls = principal && { peer: `spiffe://${principal}` };
  const connection = { source: sourceIp, destination, tls, filterState: {}, metadata: {} };
  const around = { mesh, subject, locate: (origin) => origin, route: () => ({}) };
  const manager = unpack(HttpConnectionManagerSchema, chain.filters.at(-1).typedConfig);
  const end =
    runNetworkFilters(chain.filters.slice(0, -1), connection, around).end ??
    (manager && runHttpFilters(manager, message, connection, around).end);
  if (end?.verdict === "unknown") throw new Error("a filter could not be evaluated");
  return !end;
}
