import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";

const GROUP = "gateway.networking.k8s.io";

const api = (kind, name, spec) => manifest(`${GROUP}/v1`, kind, { name, namespace: any.namespace }, { spec });
const one = (item) => item.map((it) => [it]);

const hostname = fc.oneof(any.outsideHost, any.wildcardHost);
const namespaces = pick(
  { from: "All" },
  { from: "All" },
  { from: "All" },
  { from: "Same" },
  { from: "Selector", selector: { matchLabels: { "kubernetes.io/metadata.name": "bank" } } },
);

const ending = fc.oneof(
  pick("ISTIO_SIMPLE", "ISTIO_MUTUAL").map((mode) => ({ options: { "gateway.istio.io/tls-terminate-mode": mode } })),
  fc.record({ certificateRefs: one(fc.record({ name: any.serviceName, namespace: seldom(any.namespace) })) }),
);

const serving = fc.oneof(
  { weight: 4, arbitrary: fc.record({ protocol: pick("HTTP"), hostname: maybe(hostname) }) },
  fc.record({ protocol: pick("TCP", "TCP", "UDP") }),
  fc.record({ protocol: pick("HTTPS", "TLS"), hostname: maybe(hostname), tls: ending }),
  fc.record({ protocol: pick("TLS"), hostname: maybe(hostname), tls: pick({ mode: "Passthrough" }) }),
);

const listeners = some(fc.tuple(serving, any.portNumber, namespaces), 3, ([it, port]) =>
  [it.protocol, it.hostname, port].join(),
).map((all) =>
  all.map(([it, port, from], at) => ({ ...it, port, name: `l${at}`, allowedRoutes: { namespaces: from } })),
);

const door = pick("door");

export const GatewayClass = manifest(
  `${GROUP}/v1`,
  "GatewayClass",
  { name: pick("own", "own", "istio") },
  { spec: fc.record({ controllerName: pick("istio.io/gateway-controller", "example.com/other") }) },
);

export const ApiGateway = api(
  "Gateway",
  door,
  fc.record({
    gatewayClassName: pick("istio", "istio", "istio", "own"),
    addresses: some(fc.record({ type: pick("Hostname"), value: any.serviceName }), 2),
    allowedListeners: maybe(fc.record({ namespaces })),
    listeners,
  }),
);

export const ListenerSet = api(
  "ListenerSet",
  door,
  fc.record({ parentRef: fc.record({ name: door, namespace: any.namespace }), listeners }),
);

const parentRefs = some(
  fc.oneof(
    fc.record({
      kind: pick("Gateway", "Gateway", "ListenerSet"),
      name: door,
      namespace: any.namespace,
      sectionName: seldom(pick("l0", "l1")),
    }),
    fc.record({
      group: pick(""),
      kind: pick("Service"),
      name: any.serviceName,
      namespace: seldom(any.namespace),
      port: seldom(any.portNumber),
    }),
    fc.record({ group: pick("networking.istio.io"), kind: pick("ServiceEntry"), name: any.ruleName }),
  ),
  3,
  ({ kind, name, namespace }) => [kind, name, namespace].join(),
);

const backend = { name: any.serviceName, namespace: seldom(any.namespace), port: any.portNumber };
const backendRefs = some(
  fc.record({ ...backend, kind: seldom(pick("Service", "Other")), weight: seldom(pick(0, 3)) }),
  2,
);

const filter = (type, field, body) => body.map((it) => ({ type, [field]: it }));
const headers = fc.record({
  set: maybe(one(fc.record({ name: pick("x-a", "Host"), value: pick("a", "100%", "%START_TIME%", "a\n") }))),
  remove: seldom(one(pick("x-b", "x-b", ":path"))),
});
const sharedFilter = fc.oneof(
  filter("RequestHeaderModifier", "requestHeaderModifier", headers),
  filter("ResponseHeaderModifier", "responseHeaderModifier", headers),
  filter("RequestMirror", "requestMirror", fc.record({ backendRef: fc.record(backend), percent: maybe(pick(0, 50)) })),
);

const replacement = pick("", "/", "/b/", "/\\1");
const path = fc.oneof(
  fc.record({ type: pick("ReplaceFullPath"), replaceFullPath: replacement }),
  fc.record({ type: pick("ReplacePrefixMatch"), replacePrefixMatch: replacement }),
);
const prefix = fc.record({ value: pick("/", "/a", "/a/", "/a+b") });
const httpMatch = fc.record({
  path: fc.oneof(prefix, pick({ type: "Exact", value: "/a" }, { type: "RegularExpression", value: "/a.*" })),
  method: seldom(pick("GET")),
  headers: seldom(
    one(fc.record({ type: pick("Exact", "RegularExpression"), name: pick("x-a"), value: pick("a", "(") })),
  ),
});

const httpRule = fc.oneof(
  fc.record({
    matches: maybe(some(httpMatch, 2)),
    filters: maybe(
      one(fc.oneof(sharedFilter, filter("CORS", "cors", pick({}, { allowOrigins: ["https://*.corp.test"] })))),
    ),
    timeouts: seldom(pick({ request: "0s" }, { request: "2s", backendRequest: "1s" })),
    retry: seldom(pick({ attempts: 0 }, { codes: [503], backoff: "0s" })),
    backendRefs: maybe(backendRefs),
  }),
  fc.record({
    matches: one(fc.record({ path: prefix })),
    filters: one(filter("URLRewrite", "urlRewrite", fc.record({ path, hostname: seldom(any.outsideHost) }))),
    backendRefs,
  }),
  fc.record({
    matches: one(fc.record({ path: prefix })),
    filters: one(
      filter("RequestRedirect", "requestRedirect", fc.record({ path: maybe(path), scheme: seldom(pick("https")) })),
    ),
  }),
);

const grpcRule = fc.record({
  matches: maybe(
    one(fc.record({ method: pick({ service: "a.B" }, { method: "Get" }, { service: "a.B", method: "Get" }) })),
  ),
  filters: seldom(one(sharedFilter)),
  backendRefs,
});

const route = (kind, rules, rest = {}) => api(kind, any.ruleName, fc.record({ parentRefs, rules, ...rest }));
const streamRules = one(fc.record({ backendRefs }));

export const HTTPRoute = route("HTTPRoute", some(httpRule, 2), { hostnames: maybe(some(hostname, 2)) });
export const GRPCRoute = route("GRPCRoute", some(grpcRule, 2), { hostnames: maybe(some(hostname, 2)) });
export const TLSRoute = route("TLSRoute", streamRules, { hostnames: some(hostname, 2) });
export const TCPRoute = route("TCPRoute", streamRules);

export const ReferenceGrant = api(
  "ReferenceGrant",
  any.ruleName,
  fc.record({
    from: some(
      fc.record({ group: pick(GROUP), kind: pick("HTTPRoute", "TCPRoute", "Gateway"), namespace: any.namespace }),
      3,
    ),
    to: some(fc.record({ group: pick(""), kind: pick("Service", "Secret"), name: seldom(any.serviceName) }), 2),
  }),
);

export const BackendTLSPolicy = api(
  "BackendTLSPolicy",
  any.ruleName,
  fc.record({
    targetRefs: one(
      fc.oneof(
        fc.record({ group: pick(""), kind: pick("Service"), name: any.serviceName, sectionName: seldom(pick("http")) }),
        fc.record({
          group: pick("networking.istio.io"),
          kind: pick("ServiceEntry"),
          name: any.ruleName,
          sectionName: seldom(pick("port-80")),
        }),
      ),
    ),
    validation: fc.record({ hostname: any.outsideHost, wellKnownCACertificates: pick("System") }),
  }),
);
