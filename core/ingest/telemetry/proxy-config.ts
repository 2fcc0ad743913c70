/** MeshConfig's `defaultConfig`. */
import {
  CERTIFICATE_FORWARDING,
  ESCAPED_SLASH_ACTIONS,
  type ProxySettings,
  readProxySettings,
  UNDERSCORE_ACTIONS,
} from "../../model/proxy-settings.ts";
import type { Path } from "../document.ts";
import { headerText } from "../istio/envoy-text.ts";
import type { Problem } from "../problem.ts";
import { check } from "../schema/check.ts";
import { anything, count, durationThatIs, flag, integer, oneOf, percent } from "../schema/scalars.ts";
import { fields, someFields, unsupported } from "../schema/structure.ts";
import { quotable, spanTags, withJsonFields } from "./fields.ts";

const forwarding = oneOf("UNDEFINED", ...CERTIFICATE_FORWARDING);
const disabled = fields({ disabled: flag });
const enabled = fields({ enabled: flag });
const timeout = durationThatIs('a duration such as "30s"', (millis) => millis >= 0);
const atLeast = (min: number) => quotable(integer(min, 2 ** 31 - 1));

export const tracingFields = {
  sampling: quotable(percent),
  maxPathTagLength: quotable(count),
  enableIstioTags: flag,
  customTags: spanTags,
};

export const listenerSections = {
  proxyHeaders: fields({
    forwardedClientCert: forwarding,
    setCurrentClientCertDetails: fields({ subject: flag, cert: flag, chain: flag, dns: flag, uri: flag }),
    requestId: disabled,
    server: fields({ disabled: flag, value: headerText }),
    attemptCount: disabled,
    envoyDebugHeaders: disabled,
    metadataExchangeHeaders: fields({ mode: oneOf("UNDEFINED", "IN_MESH") }),
    preserveHttp1HeaderCase: flag,
    xForwardedHost: enabled,
    xForwardedPort: enabled,
  }),
  gatewayTopology: fields({
    numTrustedProxies: quotable(count),
    forwardClientCertDetails: forwarding,
    proxyProtocol: fields({}),
  }),
  connectionSettings: fields({
    profile: oneOf("SIDECAR", "EDGE"),
    listenerPerConnectionBufferLimitBytes: atLeast(0),
    clusterPerConnectionBufferLimitBytes: unsupported(atLeast(0)),
    httpIdleTimeout: timeout,
    httpMaxConnectionDuration: timeout,
    httpDrainTimeout: timeout,
    httpRequestTimeout: timeout,
    httpRequestHeadersTimeout: timeout,
    httpStreamIdleTimeout: timeout,
    httpMaxStreamDuration: timeout,
    httpMaxConcurrentStreams: atLeast(1),
    http2InitialStreamWindowSize: atLeast(65_535),
    http2InitialConnectionWindowSize: atLeast(65_535),
    httpHeadersWithUnderscoresAction: oneOf("HEADERS_WITH_UNDERSCORES_UNSPECIFIED", ...Object.keys(UNDERSCORE_ACTIONS)),
    httpMergeSlashes: flag,
    httpPathWithEscapedSlashesAction: oneOf("PATH_WITH_ESCAPED_SLASHES_UNSPECIFIED", ...ESCAPED_SLASH_ACTIONS),
    listenerConnectionLimit: unsupported(atLeast(1)),
    globalDownstreamConnectionLimit: unsupported(atLeast(1)),
  }),
};

/** Its other fields are for pilot-agent and the injector. */
const proxyConfig = someFields({ proxyMetadata: anything, tracing: someFields(tracingFields), ...listenerSections });

export function readProxyDefaults(written: unknown, path: Path, problems: Problem[]): ProxySettings {
  const value = withJsonFields(written ?? {});
  return readProxySettings(check(proxyConfig, value, problems, path) ?? value);
}
