import type { FilterChainSchema, ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { HttpInspectorSchema } from "../../gen/envoy/extensions/filters/listener/http_inspector/v3/http_inspector_pb.ts";
import { OriginalDstSchema } from "../../gen/envoy/extensions/filters/listener/original_dst/v3/original_dst_pb.ts";
import { TlsInspectorSchema } from "../../gen/envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector_pb.ts";
import type { Addresses } from "../../resolve/listeners.ts";
import { duration, extension, type Init, once } from "../encoding.ts";
import { ORIGINAL_DST } from "./hbone/names.ts";
import { socketAddress } from "./names.ts";

export type ListenerFields = Omit<Init<typeof ListenerSchema>, "$typeName">;
export type Chain = Omit<Init<typeof FilterChainSchema>, "$typeName">;

export const originalDestination = once(() => extension(ORIGINAL_DST, OriginalDstSchema, {}));
export const tlsInspector = once(() =>
  extension("envoy.filters.listener.tls_inspector", TlsInspectorSchema, { initialReadBufferSize: 512 }),
);
export const httpInspector = once(() => extension("envoy.filters.listener.http_inspector", HttpInspectorSchema, {}));

/** Matches what the HTTP inspector finds. HTTP/1.0 is left to pass as TCP unless the proxy accepts it. */
export const plaintextHttp = (http10: boolean) => ({
  transportProtocol: "raw_buffer",
  applicationProtocols: [...(http10 ? ["http/1.0"] : []), "http/1.1", "h2c"],
});

export const listeningAt = ({ address, twin }: Addresses, port: number): ListenerFields => ({
  address: port === 0 ? { pipe: { path: address.slice("unix://".length) } } : socketAddress(address, port),
  additionalAddresses: twin ? [{ address: socketAddress(twin, port) }] : [],
});

/** For a listener that has a socket. Accepting one connection at a time spreads a burst across workers. */
export const ACCEPTING: ListenerFields = { maxConnectionsToAcceptPerSocketEvent: 1 };

export const balanced = (exactly: boolean): ListenerFields =>
  exactly ? { connectionBalanceConfig: { exactBalance: {} } } : {};

export const inspecting = (timeout: number): ListenerFields => ({
  listenerFiltersTimeout: duration(timeout),
  continueOnListenerFiltersTimeout: true,
});

/** For a listener filter's `filterDisabled`. Undefined for no port. */
export function onPorts(ports: readonly number[]) {
  const rules = ports.map((port) => ({ destinationPortRange: { start: port, end: port + 1 } }));
  return rules.length > 1 ? { orMatch: { rules } } : rules[0];
}
