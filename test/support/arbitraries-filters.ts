/** The settings and policies of one connection manager, with requests at their edges. */
import * as fc from "fast-check";
import { keySet, newKey } from "../jwt/support.ts";
import { maybe, pick, seldom, some } from "./arbitraries-names.ts";

export const KEY = newKey("one");

const issuer = pick("staff", "https://guests.test");
const jwtRule = fc
  .tuple(
    fc.record({
      issuer,
      jwks: pick(keySet(KEY.jwk)),
      audiences: seldom(pick(["till"], ["https://cart/", "till"])),
      presence: seldom(seldom(pick("REQUIRED"))),
      forwardOriginalToken: fc.boolean(),
      outputPayloadToHeader: seldom(pick("x-payload")),
      outputClaimToHeaders: maybe(
        pick("sub", "groups", "org.tier", "level", "scope").map((claim) => [{ header: "x-user", claim }]),
      ),
      spaceDelimitedClaims: seldom(pick(["roles"])),
    }),
    pick(
      {},
      {},
      {},
      { fromHeaders: [{ name: "X-Token" }] },
      { fromHeaders: [{ name: "x-token", prefix: "T " }] },
      { fromParams: ["t"] },
      { fromCookies: ["t"] },
    ),
  )
  .map(([rule, places]) => ({ ...rule, ...places }));

const tested = (key, ...values) =>
  fc.tuple(pick("values", "notValues"), some(pick(...values), 2)).map(([field, list]) => ({ key, [field]: list }));
const PATHS = ["/a", "/a/*", "*/b", "/{*}", "/a/{*}", "/a/{**}", "/{**}/b", "/{*}/{**}", "/a/{**}/b/", "/{*}/"];
const rule = fc.record({
  to: maybe(
    fc
      .record({ paths: some(pick(...PATHS), 3), methods: seldom(pick(["GET"])), notHosts: seldom(pick(["TILL*"])) })
      .map((operation) => [{ operation }]),
  ),
  when: some(
    fc.oneof(
      tested("remote.ip", "192.0.2.0/25", "198.51.100.7", "10.0.0.0/8"),
      tested("request.auth.principal", "*", "staff/*", "*/ann", "https://guests.test/bob"),
      tested("request.auth.audiences", "till", "*"),
      tested("request.auth.claims[groups]", "ops", "dev*"),
      tested("request.auth.claims[scope]", "read", "read write"),
      tested("request.auth.claims[roles]", "a", "a b"),
      tested("request.auth.claims[org][tier]", "gold"),
      tested("request.auth.claims[level]", "3", "*"),
      tested("request.headers[X-User]", "ann", "*"),
      tested("request.headers[authorization]", "*"),
      tested("request.headers[x-team]", "*", "red,blue", "blue", "red*"),
    ),
    1,
  ),
});

const route = fc.record({
  route: pick([{ destination: { host: "till" } }]),
  fault: seldom(
    seldom(
      pick({ httpStatus: 418 }, { grpcStatus: "UNAVAILABLE" }).map((abort) => ({
        abort: { ...abort, percentage: { value: 100 } },
      })),
    ),
  ),
  corsPolicy: maybe(
    fc.record({
      allowOrigins: pick([{ exact: "https://a.test" }], [{ exact: "*" }], [{ regex: ".*b.test" }]),
      unmatchedPreflights: maybe(pick("FORWARD", "IGNORE")),
    }),
  ),
});

const segment = pick(
  "a",
  "a",
  "a",
  "b",
  "b",
  "",
  ".",
  "..",
  "%2e%2E",
  "a%2Fb",
  "%5c",
  "\\",
  "%61",
  "%7e%2d",
  "%3a",
  "a;v=1",
  "..;x",
  ".;x",
  "%2e%2e;x",
  "..%3bx",
  "..;",
  "%00",
  "a*",
  "[a]",
  "{a}",
  "a|^",
  '"<`>',
  "%zz",
  "%25",
  "%252e",
  "a.b",
);
const call = fc.record({
  method: pick("GET", "GET", "POST", "OPTIONS"),
  path: fc
    .tuple(fc.array(segment, { maxLength: 3 }), pick("", "", "", "?q=/../%2f", "?a=1&b"))
    .map(([parts, query]) => `/${parts.join("/")}${query}`),
  source: pick("10.1.0.7", "10.3.0.7", "192.0.2.200"),
  headers: fc.record(
    {
      host: pick("till", "Till.shop:80", "cart"),
      "x-forwarded-for": pick("192.0.2.1", "198.51.100.7, 10.9.9.9", "junk", "10.0.0.1,192.0.2.9,2001:db8::1"),
      "x-forwarded-proto": pick("https"),
      "x-forwarded-client-cert": pick("URI=forged"),
      "x-envoy-max-retries": pick("1"),
      "x-user": pick("ann"),
      "x-team": pick("red", "", ["red", "blue"]),
      origin: pick("https://a.test", "https://b.test"),
      "access-control-request-method": pick("PUT"),
    },
    { requiredKeys: ["host"] },
  ),
  odd: seldom(seldom(pick({ x_odd: "1" }, { connection: "upgrade", upgrade: "spdy" }, { authorization: "Basic abc" }))),
  place: pick("bearer", "bearer", "bearer", "access_token", "t", "x-token", "prefixed", "cookie"),
  claims: maybe(
    fc.record(
      {
        iss: fc.oneof(issuer, issuer, issuer, pick("strangers")),
        sub: pick("ann", "bob"),
        aud: pick("till", ["cart", "other"], "other"),
        groups: pick(["ops", "qa"], "developers"),
        scope: pick("read write"),
        roles: pick("a b"),
        org: pick({ tier: "gold" }),
        level: pick(3, true),
      },
      { requiredKeys: ["iss"] },
    ),
  ),
  junk: seldom(seldom(pick("a.b.c", "opaque"))),
});

export const trial = fc.record({
  gateway: fc.boolean(),
  settings: fc.record({
    pathNormalization: fc.record({
      normalization: pick("BASE", "BASE", "NONE", "MERGE_SLASHES", "DECODE_AND_MERGE_SLASHES"),
    }),
    defaultConfig: fc.record({
      gatewayTopology: fc.record({ numTrustedProxies: fc.nat(2) }),
      connectionSettings: seldom(
        fc.record({
          httpHeadersWithUnderscoresAction: pick(
            "HEADERS_WITH_UNDERSCORES_REJECT_REQUEST",
            "HEADERS_WITH_UNDERSCORES_DROP_HEADER",
          ),
          httpPathWithEscapedSlashesAction: pick("REJECT_REQUEST", "UNESCAPE_AND_REDIRECT"),
        }),
      ),
    }),
  }),
  jwtRules: fc.array(jwtRule, { maxLength: 3 }),
  policies: fc.array(fc.record({ action: pick("ALLOW", "DENY"), rules: some(rule, 3) }), { maxLength: 2 }),
  route,
  calls: fc.array(call, { minLength: 25, maxLength: 25 }),
});
