import type { XdsProtocol } from "../../../core/index.ts";

const SERVICE = "/envoy.service.discovery.v3.AggregatedDiscoveryService";

/** The protocol of each ADS method, by its path. */
export const ADS_PATHS: ReadonlyMap<string, XdsProtocol> = new Map([
  [`${SERVICE}/DeltaAggregatedResources`, "delta"],
  [`${SERVICE}/StreamAggregatedResources`, "sotw"],
]);
