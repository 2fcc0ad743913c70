import type { UpstreamConfig } from "../../../model/mesh/upstreams.ts";
import type { Fields } from "../../schema/structure.ts";
import { ignored, ignoredUnless, type Report } from "./section.ts";

export const upstreamSettings = {
  localityLbSetting: ignoredUnless({ enabled: false }),
  defaultTrafficPolicy: ignored,
  inboundClusterStatName: ignored,
  outboundClusterStatName: ignored,
  serviceSettings: ignored,
  serviceEntryVisibility: ignored,
  verifyCertificateAtClient: ignored,
  zoneAwareLbSetting: ignored,
};

export const toUpstreamConfig = (
  _settings: Fields<typeof upstreamSettings>,
  _report: Report,
): Partial<UpstreamConfig> => ({});
