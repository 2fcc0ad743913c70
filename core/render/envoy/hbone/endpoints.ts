import { isIpv6 } from "../../../base/ip.ts";
import { CONNECT_ORIGINATE, ORIGINAL_DST } from "./names.ts";

const authority = (address: string, port: number) => `${isIpv6(address) ? `[${address}]` : address}:${port}`;

/** An endpoint whose connections go to `connect_originate`. With `asked`, it is a waypoint, and is asked for that. */
export function tunnelTo(address: string, port: number, asked?: { readonly address: string; readonly port: number }) {
  const own = authority(address, port);
  const tunnel: Record<string, string> = asked
    ? { local: authority(asked.address, asked.port), waypoint: own }
    : { local: own };
  return {
    // Without an id of its own, Envoy would take a cluster's endpoints for one.
    endpoint: { address: { envoyInternalAddress: { serverListenerName: CONNECT_ORIGINATE, endpointId: own } } },
    metadata: { [ORIGINAL_DST]: tunnel },
  };
}
