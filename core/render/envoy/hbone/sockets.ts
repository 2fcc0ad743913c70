/** The transport sockets that lead to an internal listener, and what each tells it of the endpoint. */
import { InternalUpstreamTransportSchema } from "../../../gen/envoy/extensions/transport_sockets/internal_upstream/v3/internal_upstream_pb.ts";
import { RawBufferSchema } from "../../../gen/envoy/extensions/transport_sockets/raw_buffer/v3/raw_buffer_pb.ts";
import { type Extension, extension, once } from "../../encoding.ts";
import { ORIGINAL_DST } from "./names.ts";

export const rawBuffer = once(() => extension("raw_buffer", RawBufferSchema, {}));

type Source = readonly [of: "host" | "cluster", name: string];

const passing =
  (name: string, ...sources: readonly Source[]) =>
  (transportSocket: Extension = rawBuffer()): Extension =>
    extension(name, InternalUpstreamTransportSchema, {
      passthroughMetadata: sources.map(([of, key]) => ({ kind: { [of]: {} }, name: key })),
      transportSocket,
    });

export const internalSocket = passing("internal_upstream");

export const waypointSocket = passing("internal_upstream", ["host", ORIGINAL_DST], ["host", "istio"]);

export const tunnelSocket = passing(
  "envoy.transport_sockets.internal_upstream",
  ["host", ORIGINAL_DST],
  ["cluster", "istio"],
  ["host", "istio"],
);
