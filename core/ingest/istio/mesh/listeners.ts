import type { ListenerConfig } from "../../../model/mesh/listeners.ts";
import type { Fields } from "../../schema/structure.ts";
import { ignored, ignoredUnless, type Report } from "./section.ts";

export const listenerSettings = {
  inboundTrafficPolicy: ignoredUnless({ mode: "PASSTHROUGH" }),
  proxyHttpPort: ignored,
};

export const toListenerConfig = (
  _settings: Fields<typeof listenerSettings>,
  _report: Report,
): Partial<ListenerConfig> => ({});
