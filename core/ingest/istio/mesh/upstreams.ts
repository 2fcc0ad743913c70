import { compact } from "../../../base/records.ts";
import type { UpstreamConfig } from "../../../model/mesh/upstreams.ts";
import { flag, orUnset, text } from "../../schema/scalars.ts";
import { type Fields, fields, listOf } from "../../schema/structure.ts";
import { connectionPool, toConnectionPool } from "../connection-pool.ts";
import { localitySettings, toLocalityPolicy } from "../locality.ts";
import { outlierDetection, toOutlierDetection } from "../outlier-detection.ts";
import { ignored, type Report } from "./section.ts";

export const upstreamSettings = {
  ...localitySettings,
  defaultTrafficPolicy: fields({ connectionPool, outlierDetection }),
  inboundClusterStatName: orUnset(text),
  outboundClusterStatName: orUnset(text),
  serviceSettings: listOf(fields({ settings: fields({ clusterLocal: flag }), hosts: listOf(text) })),
  serviceEntryVisibility: ignored,
  verifyCertificateAtClient: ignored,
};

export function toUpstreamConfig(settings: Fields<typeof upstreamSettings>, _report: Report): Partial<UpstreamConfig> {
  const { connectionPool: pool, outlierDetection: outlier } = settings.defaultTrafficPolicy ?? {};
  return compact({
    locality: toLocalityPolicy(settings),
    defaultPolicy: compact({
      connectionPool: pool && toConnectionPool(pool),
      outlierDetection: outlier && toOutlierDetection(outlier),
    }),
    inboundStatName: settings.inboundClusterStatName,
    outboundStatName: settings.outboundClusterStatName,
    clusterLocal: settings.serviceSettings?.flatMap(({ hosts = [], settings: { clusterLocal: local = false } = {} }) =>
      hosts.map((host) => ({ host: host.toLowerCase(), local })),
    ),
  });
}
