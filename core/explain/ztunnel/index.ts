export type { Ztunnel } from "./holdings.ts";
export { ztunnelInbound } from "./inbound.ts";
export { type Departure, type Onward, ztunnelOutbound } from "./outbound.ts";
