import type { ListenerConfig } from "../../../model/mesh/listeners.ts";
import { meaning, oneOf, orUnset, portNumber } from "../../schema/scalars.ts";
import { type Fields, fields } from "../../schema/structure.ts";
import { clientTls, toClientTls } from "../tls.ts";

export const listenerSettings = {
  outboundTrafficPolicy: fields({
    mode: meaning({ REGISTRY_ONLY: "block", ALLOW_ANY: "allow", ALLOW_ANY_DYNAMIC_DNS: "resolve" }),
    tls: clientTls,
  }),
  inboundTrafficPolicy: fields({ mode: oneOf("PASSTHROUGH", "LOCALHOST") }),
  proxyHttpPort: orUnset(portNumber),
};

/** A setting replaces its default whole, so an `outboundTrafficPolicy` with no mode is REGISTRY_ONLY. */
export const toListenerConfig = ({
  outboundTrafficPolicy: outbound,
  ...settings
}: Fields<typeof listenerSettings>): Partial<ListenerConfig> => ({
  unknownTraffic: outbound && (outbound.mode ?? "block"),
  unknownTrafficTls: outbound?.tls && toClientTls(outbound.tls),
  httpProxyPort: settings.proxyHttpPort,
  deliverLocally: settings.inboundTrafficPolicy?.mode === "LOCALHOST",
});
