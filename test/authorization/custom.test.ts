import { expect, test } from "vitest";
import { manifest, meshConfig, planeOf, pod, rendered, service } from "../support/mesh.ts";
import { enforced, filtersOf, meshOf, messages, policy, TILL } from "./support.ts";

const HOST = "guard.bank.svc.cluster.local";
const CLUSTER = `outbound|9000||${HOST}`;
const PORT = "{ name: grpc, port: 9000 }";
const GUARD = service("bank/guard", "10.96.0.9", PORT);

const providers = (...entries) => meshConfig(`extensionProviders: [${entries.join(", ")}]`);
const entry = (settings = "", kind = "envoyExtAuthzGrpc", name = "guard") =>
  `{ name: ${name}, ${kind}: { service: ${HOST}, port: 9000, ${settings} } }`;
const delegating = (provider) =>
  policy(
    `shop/${provider}`,
    `action: CUSTOM, provider: { name: ${provider} }, rules: [{ to: [{ operation: { paths: [/admin] } }] }]`,
  );
const filters = (manifests, layer = "http") => filtersOf(meshOf([delegating("guard"), ...manifests]), layer, TILL);
const twin = manifest(
  "ServiceEntry",
  "shop/twin",
  `hosts: [${HOST}], resolution: DNS, ports: [{ name: a, number: 9000 }]`,
);

test("a usable provider is asked about what the rules match, and nothing is denied outright", () => {
  const [rbac, check] = filters([GUARD, providers(entry())]).map(({ typedConfig }) => typedConfig);
  expect(rbac.rules).toBeUndefined();
  expect(Object.keys(rbac.shadowRules.policies)).toEqual(["istio-ext-authz-guard-ns[shop]-policy[guard]-rule[0]"]);
  expect(check.filterEnabledMetadata.value.stringMatch).toEqual({ prefix: "istio-ext-authz-guard" });
  expect(check.grpcService).toEqual({ envoyGrpc: { clusterName: CLUSTER, authority: HOST }, timeout: "600s" });
  expect(check.failureModeAllow).toBeUndefined();
});

test("only a gRPC provider guards TCP ports", () => {
  const names = (kind) => filters([GUARD, providers(entry("", kind))], "tcp").map(({ name }) => name);
  expect(names("envoyExtAuthzGrpc")).toEqual(["envoy.filters.network.rbac", "envoy.filters.network.ext_authz"]);
  expect(names("envoyExtAuthzHttp")).toEqual([]);
});

test("a provider may have protobuf's field names and a quoted port", () => {
  const written = `{ name: guard, envoy_ext_authz_http: { service: bank/${HOST}, port: "9000", clear_route_cache: true,
    include_headers_in_check: [cookie], include_additional_headers_in_check: { x_from: luff } } }`;
  expect(filters([GUARD, twin, providers(written)])[1].typedConfig).toMatchObject({
    clearRouteCache: true,
    allowedHeaders: { patterns: [{ exact: "cookie", ignoreCase: true }] },
    httpService: { serverUri: { cluster: CLUSTER }, authorizationRequest: { headersToAdd: [{ key: "x_from" }] } },
  });
});

const OPEN = providers(entry("failOpen: true"));

test.each([
  ["is not declared", [GUARD]],
  ["has no service", [OPEN]],
  ["has no such port", [OPEN, service("bank/guard", "10.96.0.9")]],
  ["is headless", [OPEN, service("bank/guard", "None", PORT)]],
  ["has a host in two namespaces", [OPEN, GUARD, twin]],
  ["is invalid", [providers(entry("failOpen: true, statusOnError: '999'")), GUARD]],
  ["is declared twice", [providers(entry(), entry()), GUARD]],
])("if the provider %s, only what the rules match is denied", (_, manifests) => {
  const [only, ...others] = filters(manifests);
  expect(others).toEqual([]);
  expect(enforced([only])).toEqual([expect.stringMatching(/^DENY .*-deny-due-to-bad-CUSTOM-action$/)]);
  expect(Object.values(only.typedConfig.rules.policies)[0].permissions).toEqual([
    { andRules: { rules: [{ orRules: { rules: [{ urlPath: { path: { exact: "/admin" } } }] } }] } },
  ]);
});

test("two providers for one workload both deny", () => {
  const both = providers(entry(), entry("", "envoyExtAuthzGrpc", "other"));
  expect(enforced(filters([GUARD, both, delegating("other")]))).toHaveLength(2);
});

test.each([
  [entry("statusOnError: '418'"), "statusOnError: must be a standard HTTP status"],
  [entry("includeRequestBodyInCheck: {}"), "maxRequestBytes: is required"],
  [entry("failopen: true"), 'did you mean "failOpen"?'],
  [entry("", "envoyExtAuthGrpc"), 'did you mean "envoyExtAuthzGrpc"?'],
  [entry("pathPrefix: check", "envoyExtAuthzHttp"), "pathPrefix: must be a path"],
  [entry("headersToUpstreamOnAllow: ['*']", "envoyExtAuthzHttp"), "must be a header name"],
  [entry("includeAdditionalHeadersInCheck: { a: 5% }", "envoyExtAuthzHttp"), "opens no Envoy variable"],
])("%s gets a warning", (written, message) => {
  expect(messages(providers(written))).toEqual([]);
  expect(messages(providers(written), "warning")).toEqual([expect.stringContaining(message)]);
});

const local = { metadata: 'annotations: { networking.istio.io/exportTo: "." }' };

test.each([
  ["a Sidecar", [GUARD, manifest("Sidecar", "istio-system/default", 'egress: [{ hosts: ["./*"] }]')]],
  ["exportTo", [service("bank/guard", "10.96.0.9", PORT, local)]],
])("when %s hides the provider, the proxies that need it get its cluster, and no route to it", (_, hiding) => {
  const pods = [pod("bank/g", "10.1.0.9", "app: guard"), pod("shop/a", "10.1.0.1"), pod("farm/b", "10.1.0.2")];
  const plane = planeOf([...hiding, ...pods, providers(entry()), delegating("guard")]);
  const guarded = rendered(plane, "shop/a");
  expect(guarded.outbound).toEqual([CLUSTER]);
  expect(guarded.addresses(CLUSTER)).toEqual(["10.1.0.9:9000"]);
  expect(guarded.routes).toEqual({});
  expect(rendered(plane, "farm/b").outbound).toEqual([]);
});
