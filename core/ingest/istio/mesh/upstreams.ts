import { compact } from "../../../base/records.ts";
import type { EntryLimit, UpstreamConfig } from "../../../model/mesh/upstreams.ts";
import { labelSelector } from "../../kubernetes/selector.ts";
import { flag, meaning, orUnset, text } from "../../schema/scalars.ts";
import { type Fields, fields, listOf, type Output, required } from "../../schema/structure.ts";
import { connectionPool, toConnectionPool } from "../connection-pool.ts";
import { localitySettings, toLocalityPolicy } from "../locality.ts";
import { outlierDetection, toOutlierDetection } from "../outlier-detection.ts";
import { ignored, type Report } from "./section.ts";

const visibility = meaning({ UNSPECIFIED: "mesh", PUBLIC: "mesh", NAMESPACE: "namespace", NONE: "none" });

const serviceEntryVisibility = fields({
  applyToSidecars: flag,
  defaultVisibility: visibility,
  policies: listOf(
    fields({ visibility, matchingRules: listOf(fields({ namespaceSelector: required(labelSelector) })) }),
  ),
});

function toEntryLimits(setting: Output<typeof serviceEntryVisibility> | undefined): EntryLimit[] {
  if (!setting) return [];
  const { policies = [], defaultVisibility } = setting;
  return [...policies, { visibility: defaultVisibility }].map(({ visibility: reach = "mesh", matchingRules = [] }) => ({
    selectors: matchingRules.map((rule) => rule.namespaceSelector),
    reach,
  }));
}

export const upstreamSettings = {
  ...localitySettings,
  defaultTrafficPolicy: fields({ connectionPool, outlierDetection }),
  inboundClusterStatName: orUnset(text),
  outboundClusterStatName: orUnset(text),
  serviceSettings: listOf(fields({ settings: fields({ clusterLocal: flag }), hosts: listOf(text) })),
  serviceEntryVisibility,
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
    entryLimits: toEntryLimits(settings.serviceEntryVisibility),
    limitsSidecars: settings.serviceEntryVisibility?.applyToSidecars,
    inboundStatName: settings.inboundClusterStatName,
    outboundStatName: settings.outboundClusterStatName,
    clusterLocal: settings.serviceSettings?.flatMap(({ hosts = [], settings: { clusterLocal: local = false } = {} }) =>
      hosts.map((host) => ({ host: host.toLowerCase(), local })),
    ),
  });
}
