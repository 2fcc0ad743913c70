import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";

const { manifest, maybe, pick, seldom, some } = any;

const text = pick("*", "a", "a*", "*a", "**", "*/", "/*", "[a]", "[]", "(é\\", "https://id.corp.test/*");
const principal = fc.oneof(text, pick("cluster.local/ns/shop/sa/till", "*.test/ns/bank/sa/cart"));
const block = pick("10.1.0.1", "10.1.0.9/24", "0.0.0.0/0", "fd00::/8");
const port = any.targetPort.map(String);
const template = pick("/{*}", "/a/{*}/", "/{*}/{**}", "/{**}/a=b", `/{*}/${"a".repeat(253)}`);
const account = pick("till", "bank/cart.v2");
const namespace = fc.oneof(any.namespace, text, pick("*".repeat(1024)));
const trustDomain = pick("*", "cluster.local", "corp.*", "*.test");

const either = (field, value) =>
  fc
    .tuple(pick(field, field, `not${field[0].toUpperCase()}${field.slice(1)}`), some(value, 2))
    .map(([name, values]) => ({ [name]: values }));

const fieldsFrom = (values) =>
  some(fc.oneof(...Object.keys(values).map((field) => either(field, values[field]))), 2).map((parts) =>
    Object.assign({}, ...parts),
  );

const conditionsFrom = (values) =>
  fc
    .constantFrom(...Object.keys(values))
    .chain((key) => either("values", values[key]).map((lists) => ({ key, ...lists })));

const addresses = { ipBlocks: block, remoteIpBlocks: block };
const operation = fieldsFrom({ hosts: text, methods: text, paths: fc.oneof(text, template), ports: port });
const anonymous = {
  "destination.ip": block,
  "destination.port": port,
  "connection.sni": text,
  "request.headers[:path]": text,
  "experimental.envoy.filters.a[b]": text,
};

const rules = (source, conditions) =>
  some(
    fc.record({
      from: maybe(some(fc.record({ source }), 2)),
      to: maybe(some(fc.record({ operation }), 2)),
      when: seldom(some(conditionsFrom(conditions), 2)),
    }),
    2,
  );

const identified = rules(
  fc.oneof(
    fieldsFrom({ ...addresses, principals: principal, namespaces: namespace, requestPrincipals: text }),
    fieldsFrom({ serviceAccounts: account, trustDomains: trustDomain }),
  ),
  { ...anonymous, "source.principal": principal, "request.auth.audiences": text, "request.auth.claims[a][b]": text },
);

const selector = fc.oneof(
  { weight: 5, arbitrary: fc.record({ matchLabels: any.selector }) },
  { weight: 1, arbitrary: pick({}, { matchLabels: {} }) },
);

const policy = (spec, annotations = fc.constant(undefined)) =>
  manifest(
    "security.istio.io/v1",
    "AuthorizationPolicy",
    { name: any.ruleName, namespace: any.namespace, annotations },
    { spec: fc.record({ selector: maybe(selector), ...spec }) },
  );

const dryRun = seldom(pick({ "istio.io/dry-run": "true" }));

export const AuthorizationPolicy = fc.oneof(
  policy({ rules: maybe(identified) }, dryRun),
  policy({ action: pick("DENY"), rules: identified }, dryRun),
  policy({ action: pick("AUDIT"), rules: identified }),
  policy({
    action: pick("CUSTOM"),
    provider: pick({ name: "guard" }, { name: "guard" }, { name: "unknown" }),
    rules: rules(fieldsFrom(addresses), anonymous),
  }),
);

const common = {
  service: fc.oneof(any.serviceHost, any.outsideHost),
  port: any.portNumber,
  timeout: seldom(pick("0s", "1.5s")),
  failOpen: seldom(fc.boolean()),
  statusOnError: seldom(pick("503")),
  includeRequestBodyInCheck: seldom(pick({ maxRequestBytes: 1 })),
};

const overHttp = fc.record({
  ...common,
  pathPrefix: maybe(pick("/check")),
  includeRequestHeadersInCheck: maybe(pick(["cookie", "x-*"])),
  includeAdditionalHeadersInCheck: maybe(pick({ "x-path": "%REQ(:PATH)%" })),
  headersToUpstreamOnAllow: maybe(pick(["*-user"])),
});

export const extensionProviders = fc.tuple(
  fc.oneof(
    fc.record({ name: pick("guard"), envoyExtAuthzGrpc: fc.record(common) }),
    fc.record({ name: pick("guard"), envoyExtAuthzHttp: overHttp }),
  ),
);
