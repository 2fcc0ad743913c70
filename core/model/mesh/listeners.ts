import type { UnknownTraffic } from "../sidecar.ts";
import type { ClientTls } from "../traffic-policy.ts";

export interface ListenerConfig {
  readonly unknownTraffic: UnknownTraffic;
  /** For the requests whose hosts a sidecar resolves itself. */
  readonly unknownTrafficTls?: ClientTls;
  /** Where every sidecar also serves as an HTTP proxy. */
  readonly httpProxyPort?: number;
  /** Sidecars deliver to the loopback address rather than to the one dialled. */
  readonly deliverLocally: boolean;
}

export const LISTENER_DEFAULTS: ListenerConfig = { unknownTraffic: "allow", deliverLocally: false };
