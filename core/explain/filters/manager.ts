/** What a connection manager does to a request before its first filter. */
import { canonicalIp } from "../../base/ip.ts";
import { HttpProtocolOptions_HeadersWithUnderscoresAction as Underscores } from "../../gen/envoy/config/core/v3/core_pb.ts";
import {
  type HttpConnectionManager as Manager,
  HttpConnectionManager_ForwardClientCertDetails as Forwarding,
} from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { type Connection, headerOf, type Headers, type HttpRequest, UNKNOWABLE, withHeader } from "../connection.ts";
import { understood } from "../decoding.ts";
import { type Effect, ending } from "./filter.ts";
import { withNormalPath } from "./paths.ts";

/** The numbers of Envoy's fields that patches commonly set, and Luff does not. */
const PATCHED = { skipXffAppend: 21, stripAnyHostPort: 42, stripTrailingHostDot: 47 };
/** These bear on logs, limits, timeouts, request ids and responses. */
const HARMLESS = [6, 22, 26, 29, 32, 37, 40, 44, 49, 54, 55, 56];

const isPatchedOn = ({ $unknown }: Manager, field: number): boolean =>
  $unknown?.findLast(({ no }) => no === field)?.data[0] === 1;

const without = (headers: Headers, unwanted: (name: string) => boolean): Headers =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !unwanted(name)));

const FORWARDED_FOR = "x-forwarded-for";

/** Each trusted proxy has added one address at the right. */
export function remoteAddressOf(manager: Manager, headers: Headers, { source }: Connection): string {
  const skipped = manager.xffNumTrustedHops - (manager.useRemoteAddress ? 1 : 0);
  const written =
    skipped < 0
      ? undefined
      : headerOf(headers, FORWARDED_FOR)
          ?.split(",")
          .at(-1 - skipped);
  return canonicalIp(written?.trim() ?? "") ?? source;
}

const HOP_BY_HOP = /^(?:keep-alive|proxy-connection|transfer-encoding|x-envoy-internal)$/;
/** What an edge proxy takes from no client. */
const INTERNAL_ONLY =
  /^x-envoy-(?:decorator-operation|downstream-service-(?:cluster|node)|retr(?:y|iable)-.*|max-retries|upstream-(?:alt|rq)-.*|expected-rq-timeout-ms|force-trace|ip-tags|original-(?:url|path|host)|hedge-on-per-try-timeout)$/;

function withForwarding(manager: Manager, { headers: sent, connection, remoteAddress }: HttpRequest): Headers {
  const { useRemoteAddress: isEdge = false, xffNumTrustedHops: trusted, generateRequestId = true } = manager;
  let headers = without(sent, (name) => HOP_BY_HOP.test(name) || (isEdge && INTERNAL_ONLY.test(name)));
  const set = (name: string, value: string, overwrites: boolean) => {
    if (overwrites || !headerOf(headers, name)) headers = withHeader(headers, name, value);
  };
  if (isEdge && !isPatchedOn(manager, PATCHED.skipXffAppend)) {
    set(FORWARDED_FOR, [headerOf(headers, FORWARDED_FOR), connection.source].filter(Boolean).join(), true);
  }
  if (isEdge) set("x-envoy-external-address", remoteAddress, true);
  const trustsNobody = isEdge && trusted === 0;
  set("x-forwarded-proto", connection.tls ? "https" : "http", trustsNobody);
  if (manager.appendXForwardedPort) set("x-forwarded-port", `${connection.destination.port}`, trustsNobody);
  if (generateRequestId) set("x-request-id", UNKNOWABLE, isEdge);
  return headers;
}

const CLIENT_CERTIFICATE = "x-forwarded-client-cert";

/** The header holds a hash of the certificate, so only whether it is there can be known. */
function withCertificate({ forwardClientCertDetails: mode }: Manager, headers: Headers, { tls }: Connection): Headers {
  if (mode === Forwarding.ALWAYS_FORWARD_ONLY) return headers;
  if (mode === Forwarding.SANITIZE || tls?.peer === undefined) return withHeader(headers, CLIENT_CERTIFICATE);
  return mode === Forwarding.FORWARD_ONLY ? headers : withHeader(headers, CLIENT_CERTIFICATE, UNKNOWABLE);
}

function withPlainHost(manager: Manager, headers: Headers): Headers {
  const written = headerOf(headers, ":authority") ?? "";
  let host = written;
  if (isPatchedOn(manager, PATCHED.stripTrailingHostDot)) host = host.replace(/\.(?=(?::\d+)?$)/, "");
  if (isPatchedOn(manager, PATCHED.stripAnyHostPort)) host = host.replace(/:\d+$/, "");
  return host === written ? headers : withHeader(headers, ":authority", host);
}

/** The protocol that a request asks to change to. Envoy ignores an offer of HTTP/2. */
function upgradeOf(headers: Headers): string | undefined {
  if (headerOf(headers, ":method") === "CONNECT") return "connect";
  const asks = /(?:^|,)\s*upgrade\s*(?:,|$)/i.test(headerOf(headers, "connection") ?? "");
  const protocol = asks ? headerOf(headers, "upgrade")?.toLowerCase() : undefined;
  return protocol === "h2c" ? undefined : protocol;
}

const refusal = (status: number, decision: string) =>
  ending({ verdict: "denied", status }, { stage: "filter", decision });

export function admitted(manager: Manager, request: HttpRequest): Effect<HttpRequest> {
  understood(manager, [...HARMLESS, ...Object.values(PATCHED)]);
  let { headers } = request;
  const underscores = manager.commonHttpProtocolOptions?.headersWithUnderscoresAction;
  const underscored = Object.keys(headers).find((name) => name.includes("_"));
  if (underscored && underscores === Underscores.REJECT_REQUEST) {
    return refusal(400, `header ${underscored} is refused for its underscore`);
  }
  if (underscores === Underscores.DROP_HEADER) headers = without(headers, (name) => name.includes("_"));
  const { notes, end, passed = headers } = withNormalPath(manager, headers);
  if (end) return { notes, end };
  const upgrade = upgradeOf(headers);
  if (upgrade && !manager.upgradeConfigs.some(({ upgradeType }) => upgradeType.toLowerCase() === upgrade)) {
    return refusal(403, `an upgrade to ${upgrade} is not enabled`);
  }
  headers = upgrade ? passed : without(passed, (name) => name === "connection" || name === "upgrade");
  headers = withForwarding(manager, { ...request, headers: withPlainHost(manager, headers) });
  return { notes, passed: { ...request, headers: withCertificate(manager, headers, request.connection) } };
}
