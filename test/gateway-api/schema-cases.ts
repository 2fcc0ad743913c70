/** Resources beside the field that is wrong with each, if any. The API server, given the CRDs, agrees with each. */
import { api, gateway, TO_TILL } from "./support.ts";

const many = (count, item) => Array.from({ length: count }, (_, index) => item(index)).join(", ");
const route = (spec) => api("HTTPRoute", "edge/r", spec);
const rule = (text) => route(`rules: [{ ${text} }]`);
const path = (type, value) => rule(`matches: [{ path: { type: ${type}, value: "${value}" } }]`);
const filter = (text) => rule(`filters: [{ ${text} }]`);
const cors = (text) => filter(`type: CORS, cors: { ${text} }`);
const mirror = (text) => filter(`type: RequestMirror, requestMirror: { backendRef: { name: a, port: 1 }, ${text} }`);
const grpc = (method) => api("GRPCRoute", "edge/r", `rules: [{ matches: [{ method: { ${method} } }] }]`);
const tls = (spec) => api("TLSRoute", "edge/r", spec);
const listener = (text) => gateway(`{ name: a, port: 1, ${text} }`);
const withWeb = (rest) => gateway(undefined, rest);
const policy = (validation, targets = '{ group: "", kind: Service, name: a }') =>
  api("BackendTLSPolicy", "edge/p", `targetRefs: [${targets}], validation: { ${validation} }`);

const SYSTEM = "hostname: a.test, wellKnownCACertificates: System";
const CERTIFICATE = "certificateRefs: [{ name: a }]";
const REWRITE =
  "filters: [{ type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /b } } }]";
const [L, R, F, V] = ["spec.listeners[0]", "spec.rules[0]", "spec.rules[0].filters[0]", "spec.validation"];
const PATH = `${R}.matches[0].path.value`;

export const SCHEMA_CASES: [manifest: string, field?: string][] = [
  [api("GatewayClass", "edge/c", "controllerName: example.com/a")],
  [api("GatewayClass", "edge/c", "controllerName: plain"), "spec.controllerName"],
  [gateway(""), "spec.listeners"],
  [gateway(many(65, (n) => `{ name: l${n}, port: ${n + 1}, protocol: TCP }`)), "spec.listeners"],
  [gateway("{ name: a, port: 1, protocol: TCP }, { name: a, port: 2, protocol: TCP }"), "spec.listeners[1].name"],
  [gateway("{ name: a, port: 1, protocol: HTTP }, { name: b, port: 1, protocol: HTTP }"), "spec.listeners[1]"],
  [gateway("{ name: a, port: 1, protocol: HTTP }, { name: b, port: 1, protocol: TCP }")],
  [gateway("{ name: A, port: 1, protocol: TCP }"), `${L}.name`],
  [gateway("{ name: a, port: 0, protocol: TCP }"), `${L}.port`],
  [listener("protocol: example.com/Own")],
  [listener("protocol: HTTPS")],
  [listener("protocol: TLS"), `${L}.tls`],
  [listener(`protocol: HTTP, tls: { ${CERTIFICATE} }`), `${L}.tls`],
  [listener("protocol: HTTPS, tls: { mode: Passthrough }"), `${L}.tls.mode`],
  [listener("protocol: HTTPS, tls: {}"), `${L}.tls`],
  [listener(`protocol: TLS, tls: { ${CERTIFICATE} }`)],
  [listener("protocol: TCP, hostname: a.test"), `${L}.hostname`],
  [listener('protocol: HTTP, hostname: "*"'), `${L}.hostname`],
  [listener("protocol: HTTP, hostname: A.test"), `${L}.hostname`],
  [listener("protocol: HTTP, hostnames: [a.test]"), `${L}.hostnames`],
  [listener("protocol: HTTP, allowedRoutes: { namespaces: { from: None } }"), `${L}.allowedRoutes.namespaces.from`],
  [
    listener(
      "protocol: HTTP, allowedRoutes: { namespaces: { selector: { matchExpressions: [{ key: a, operator: in }] } } }",
    ),
  ],
  [withWeb("addresses: [{ type: IPAddress }]")],
  [withWeb("addresses: [{ value: door }]"), "spec.addresses[0].value"],
  [withWeb("addresses: [{ type: Hostname, value: Door }]"), "spec.addresses[0].value"],
  [withWeb("addresses: [{ value: 192.0.2.1 }, { value: 192.0.2.1 }]"), "spec.addresses[1]"],
  [withWeb("tls: { frontend: {} }"), "spec.tls.frontend.default"],
  [
    withWeb("tls: { frontend: { default: {}, perPort: [{ port: 1, tls: {} }, { port: 1, tls: {} }] } }"),
    "spec.tls.frontend.perPort[1].port",
  ],
  [withWeb(`infrastructure: { labels: { ${many(9, (n) => `l${n}: a`)} } }`), "spec.infrastructure.labels"],
  [api("ListenerSet", "edge/s", "listeners: [{ name: a, port: 1, protocol: TCP }]"), "spec.parentRef"],
  [route("hostnames: []")],
  [route("rules: []"), "spec.rules"],
  [route(`rules: [${many(17, () => "{}")}]`), "spec.rules"],
  [route(`rules: [${many(2, () => `{ matches: [${many(64, () => "{}")}] }`)}]`)],
  [route(`rules: [{}, ${many(2, () => `{ matches: [${many(64, () => "{}")}] }`)}]`), "spec.rules"],
  [route("parentRefs: [{ name: a, sectionName: a }, { name: a, sectionName: b }]")],
  [route("parentRefs: [{ name: a }, { name: a, namespace: edge }]")],
  [route("parentRefs: [{ name: a }, { name: a, kind: Gateway, sectionName: b }]"), "spec.parentRefs[1]"],
  [route("parentRefs: [{ name: a, sectionName: a }, { name: a, sectionName: a }]"), "spec.parentRefs[1]"],
  [rule("backendRefs: [{ name: a }]"), `${R}.backendRefs[0].port`],
  [rule("backendRefs: [{ name: a, kind: Other }]")],
  [rule("backendRefs: [{ name: a, port: 1, weight: 1000001 }]"), `${R}.backendRefs[0].weight`],
  ...["a", "/a//b", "/a/./b", "/a/..", "/a%2Fb", "/a#b", "/a?b", "/a b", "/a%zz", "/é"].map(
    (value): [string, string] => [path("PathPrefix", value), PATH],
  ),
  [path("Exact", "/a/.b/%20~:@")],
  [path("RegularExpression", "(")],
  [rule("matches: [{ headers: [{ name: a, value: b }, { name: a, value: c }] }]"), `${R}.matches[0].headers[1].name`],
  [rule('matches: [{ headers: [{ name: ":path", value: b }] }]'), `${R}.matches[0].headers[0].name`],
  [rule('matches: [{ queryParams: [{ name: a, value: "" }] }]'), `${R}.matches[0].queryParams[0].value`],
  [rule("matches: [{ method: get }]"), `${R}.matches[0].method`],
  [rule("timeouts: { request: 1.5s }"), `${R}.timeouts.request`],
  [rule("timeouts: { request: 0s, backendRequest: 1h1m1s1ms }")],
  [rule("timeouts: { request: 1s, backendRequest: 1001ms }"), `${R}.timeouts.backendRequest`],
  [rule(REWRITE)],
  [rule(`${REWRITE}, matches: [{}, {}]`), `${R}.matches`],
  [rule(`${REWRITE}, matches: [{ path: { type: Exact } }]`), `${R}.matches`],
  [rule(`filters: [{ type: RequestRedirect, requestRedirect: {} }], ${TO_TILL}`), `${R}.backendRefs`],
  [
    rule("filters: [{ type: RequestRedirect, requestRedirect: {} }, { type: URLRewrite, urlRewrite: {} }]"),
    `${R}.filters`,
  ],
  [rule("filters: [{ type: CORS, cors: {} }, { type: CORS, cors: {} }]"), `${R}.filters[1].type`],
  [filter("type: URLRewrite"), `${F}.urlRewrite`],
  [filter("type: CORS, cors: {}, urlRewrite: {}"), `${F}.urlRewrite`],
  [filter("type: URLRewrite, urlRewrite: { path: { type: ReplaceFullPath } }"), `${F}.urlRewrite.path.replaceFullPath`],
  [filter("type: RequestRedirect, requestRedirect: { statusCode: 304 }"), `${F}.requestRedirect.statusCode`],
  [
    filter("type: RequestHeaderModifier, requestHeaderModifier: { remove: [a, a] }"),
    `${F}.requestHeaderModifier.remove[1]`,
  ],
  [filter('type: RequestHeaderModifier, requestHeaderModifier: { remove: [":path"] }')],
  [mirror("percent: 1, fraction: { numerator: 1 }"), `${F}.requestMirror.fraction`],
  [mirror("fraction: { numerator: 101 }"), `${F}.requestMirror.fraction.numerator`],
  [cors('allowOrigins: ["https://*", "http://*.a.test:81"]')],
  [cors('allowOrigins: ["*", "https://a.test"]'), `${F}.cors.allowOrigins`],
  [cors("allowOrigins: [a.test]"), `${F}.cors.allowOrigins[0]`],
  [cors("maxAge: 0"), `${F}.cors.maxAge`],
  [api("GRPCRoute", "edge/r", "rules: []")],
  [api("GRPCRoute", "edge/r", "rules: [{ filters: [{ type: CORS }] }]"), `${F}.type`],
  [grpc(""), `${R}.matches[0].method`],
  [grpc("service: a/b"), `${R}.matches[0].method.service`],
  [grpc("method: a.b"), `${R}.matches[0].method.method`],
  [grpc("type: RegularExpression, method: a.b")],
  [tls(`hostnames: ["*.a.test"], rules: [{ ${TO_TILL} }]`)],
  [tls(`rules: [{ ${TO_TILL} }]`), "spec.hostnames"],
  [tls(`hostnames: [192.0.2.1], rules: [{ ${TO_TILL} }]`), "spec.hostnames[0]"],
  [api("TCPRoute", "edge/r", `rules: [{ ${TO_TILL} }, { ${TO_TILL} }]`), "spec.rules"],
  [api("TCPRoute", "edge/r", "rules: [{ backendRefs: [] }]"), `${R}.backendRefs`],
  [
    api("ReferenceGrant", "edge/g", 'from: [{ kind: A, namespace: a }], to: [{ group: "", kind: B }]'),
    "spec.from[0].group",
  ],
  [policy(SYSTEM)],
  [policy("hostname: a.test"), V],
  [policy('hostname: "*.a.test", wellKnownCACertificates: System'), `${V}.hostname`],
  [policy(`${SYSTEM}, caCertificateRefs: [{ group: "", kind: ConfigMap, name: a }]`), `${V}.wellKnownCACertificates`],
  [policy(`${SYSTEM}, subjectAltNames: [{ type: URI }]`), `${V}.subjectAltNames[0].uri`],
  [
    policy(
      SYSTEM,
      many(2, () => '{ group: "", kind: Service, name: a }'),
    ),
    "spec.targetRefs[1]",
  ],
];
