// These are istiod's names. Each is that of a listener, a cluster or both.
export const CONNECT_TERMINATE = "connect_terminate";
export const CONNECT_ORIGINATE = "connect_originate";
export const MAIN_INTERNAL = "main_internal";
export const ENCAP = "encap";

export { HBONE_PORT } from "../../../model/workload.ts";

// What `connect_terminate` leaves in filter state for the connection inside a tunnel.
export const PEER_PRINCIPAL = "io.istio.peer_principal";
export const LOCAL_PRINCIPAL = "io.istio.local_principal";
export const CONNECT_AUTHORITY = "io.istio.connect_authority";

/** Under this name, an endpoint's metadata and filter state tell an internal listener a connection's addresses. */
export const ORIGINAL_DST = "envoy.filters.listener.original_dst";

export const PEER_ADDRESS = `${ORIGINAL_DST}.remote_ip`;

/** Pairs an endpoint that takes HBONE with its cluster's socket for that. */
export const TUNNEL_MATCH = { tunnel: "http" };
