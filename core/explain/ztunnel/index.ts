export type { Ztunnel } from "./holdings.ts";
export { ztunnelInbound } from "./inbound.ts";
export { type Departure, type Named, type Onward, ztunnelOutbound } from "./outbound.ts";
