/** Every setting of MeshConfig. Those that Luff does not act on are not looked into. */
import { labelSelector } from "../kubernetes/selector.ts";
import { dnsLabel, isDnsLabel } from "../schema/names.ts";
import {
  durationOrZero,
  durationThatIs,
  flag,
  meaning,
  oneOf,
  orUnset,
  portNumber,
  textThatIs,
} from "../schema/scalars.ts";
import { fields, listOf } from "../schema/structure.ts";
import { tcpKeepalive } from "./connection-pool.ts";
import { listenerSettings } from "./mesh/listeners.ts";
import { upstreamSettings } from "./mesh/upstreams.ts";
import { ingressSettings } from "./mesh/ingress.ts";
import { telemetrySettings } from "./mesh/telemetry.ts";
import { ignored } from "./mesh/section.ts";
import { exportTarget } from "./references.ts";
import { retryPolicy } from "./retries.ts";
import { cipherSuites, ecdhCurves } from "./tls.ts";

const trustDomain = textThatIs("a trust domain: DNS labels joined by dots", (name) =>
  name.replace(/\.$/, "").split(".").every(isDnsLabel),
);

const exportTo = listOf(exportTarget);

export const meshSettings = fields(
  {
    ...listenerSettings,
    ...upstreamSettings,
    ...ingressSettings,
    ...telemetrySettings,
    rootNamespace: orUnset(dnsLabel),
    trustDomain,
    trustDomainAliases: listOf(trustDomain),
    enableAutoMtls: flag,
    meshMTLS: fields({
      minProtocolVersion: meaning({ TLS_AUTO: "1.2", TLSV1_2: "1.2", TLSV1_3: "1.3" }),
      cipherSuites,
      ecdhCurves: ignored,
    }),
    tlsDefaults: fields({
      cipherSuites,
      ecdhCurves,
      minProtocolVersion: meaning({ TLS_AUTO: undefined, TLSV1_2: "1.2", TLSV1_3: "1.3" }),
    }),
    proxyListenPort: portNumber,
    proxyInboundListenPort: portNumber,
    connectTimeout: durationThatIs(
      "a duration from 1ms to 1h, in whole milliseconds",
      (millis) => Number.isInteger(millis) && millis >= 1 && millis <= 3_600_000,
    ),
    protocolDetectionTimeout: durationOrZero,
    dnsRefreshRate: durationThatIs('a duration of 2ms or more, such as "60s"', (millis) => millis >= 2),
    tcpKeepalive,
    h2UpgradePolicy: oneOf("DO_NOT_UPGRADE", "UPGRADE"),
    defaultHttpRetryPolicy: retryPolicy,
    pathNormalization: fields({
      normalization: meaning({
        DEFAULT: "base",
        NONE: "none",
        BASE: "base",
        MERGE_SLASHES: "merge-slashes",
        DECODE_AND_MERGE_SLASHES: "decode-and-merge-slashes",
      }),
    }),
    defaultServiceExportTo: exportTo,
    defaultVirtualServiceExportTo: exportTo,
    defaultDestinationRuleExportTo: exportTo,

    ca: ignored,
    caCertificates: ignored,
    certificates: ignored,
    configSources: ignored,
    discoverySelectors: listOf(labelSelector),
    hboneIdleTimeout: durationThatIs('a duration such as "1h"', (millis) => millis >= 0),
    serviceScopeConfigs: ignored,
  },
  // istiod passes over settings that it has retired, and real installations still carry them.
  "warning",
);
