import { expect, test } from "vitest";
import { ControlPlane, parseManifests } from "../../core/index.ts";
import { manifest, put } from "../support/mesh.ts";
import { BASE, chainsOf, planeWith, trafficExtension, wasmPlugin } from "./support.ts";

const URL = "url: registry.corp.test/plugin";
const LUA = 'lua: { inlineCode: "-- nothing" }';

const short = (filters) =>
  filters
    .map(({ name }) => name.replace(/^extensions\.istio\.io\/trafficextension\/|~istio-translated-wasmplugin$/g, ""))
    .filter((name) => /^(?:shop|istio-system)\.|rbac|jwt/.test(name));

const vmOf = ({ extensions }) => extensions[0].typedConfig.config.vmConfig;

test("plugins run by phase, then by falling priority, then the namespace's before the root's", () => {
  const policy = manifest("AuthorizationPolicy", "shop/deny", "action: DENY, rules: [{}]");
  const { server } = chainsOf(
    planeWith(
      "",
      policy.replace("v1", "security.istio.io/v1"),
      manifest("RequestAuthentication", "shop/jwt", 'jwtRules: [{ issuer: "https://id.corp.test" }]'),
      wasmPlugin("shop/last", URL),
      wasmPlugin("shop/stats", `${URL}, phase: STATS`),
      wasmPlugin("istio-system/a", `${URL}, phase: AUTHZ`),
      trafficExtension("shop/b", `${LUA}, phase: AUTHZ`),
      wasmPlugin("istio-system/urgent", `${URL}, phase: AUTHZ, priority: -5`),
      wasmPlugin("shop/authn", `${URL}, phase: AUTHN`),
      wasmPlugin("bank/elsewhere", URL),
    ),
  );
  expect(short(server.httpFilters)).toEqual([
    "shop.authn",
    "envoy.filters.http.jwt_authn",
    "istio-system.urgent",
    "shop.b",
    "istio-system.a",
    "envoy.filters.http.rbac",
    "shop.stats",
    "shop.last",
  ]);
});

test.each([
  ["", ["client", "server"]],
  ["match: [{ mode: SERVER }]", ["server"]],
  ["match: [{ ports: [{ number: 80 }] }]", ["client"]],
  ["match: [{ mode: CLIENT, ports: [{ number: 8080 }] }]", []],
  ["selector: { matchLabels: { app: other } }", []],
  ["type: NETWORK", ["httpIn", "httpOut", "tcpIn", "tcpOut"]],
  ["type: NETWORK, match: [{ ports: [{ number: 9000 }] }]", ["tcpIn", "tcpOut"]],
])("a plugin with { %s } is on %j", (spec, expected) => {
  const { client, server, httpIn, httpOut, tcpIn, tcpOut } = chainsOf(
    planeWith("", wasmPlugin("shop/a", `${URL}, ${spec}`)),
  );
  const all = { client: client.httpFilters, server: server.httpFilters, httpIn, httpOut, tcpIn, tcpOut };
  expect(Object.keys(all).filter((chain) => short(all[chain]).length > 0)).toEqual(expected);
});

test.each([
  [URL, {}, "discovered"],
  [URL, { certificates: "agent" }, "denied"],
  [`${URL}, failStrategy: FAIL_RELOAD`, { certificates: "none" }, "denied"],
  [`${URL}, failStrategy: FAIL_OPEN`, { certificates: "none" }, "skipped"],
  ['url: "file:///a.wasm"', { certificates: "none" }, "discovered"],
  ['url: "file:///a.wasm"', { lacksWasm: true }, "denied"],
])("{ %s } for a proxy with %j is %s", (spec, proxy, outcome) => {
  const { client, extensions } = chainsOf(planeWith("", wasmPlugin("shop/a", spec)), proxy);
  const filter = client.httpFilters.find(({ name }) => name.startsWith("extensions."));
  expect(!filter ? "skipped" : filter.configDiscovery ? "discovered" : filter.typedConfig.rules && "denied").toBe(
    outcome,
  );
  expect(extensions.map(({ name }) => name)).toEqual(outcome === "discovered" ? [filter.name] : []);
});

const LOGINS = '{"auths":{}}';
const secret = (namespace) =>
  manifest("Secret", `${namespace}/registry`, "", {
    rest: `type: kubernetes.io/dockerconfigjson\ndata: { .dockerconfigjson: ${btoa(LOGINS)} }`,
  });

test.each([
  ["its namespace's proved identity", "shop", URL, "registry", "shop", LOGINS],
  ["no one who proves nothing", "shop", URL, "registry", undefined, ""],
  ["no identity of another namespace", "shop", URL, "registry", "bank", ""],
  ["no module that pilot-agent passes on untouched", "shop", 'url: "file:///a"', "registry", "shop", ""],
  ["no plugin of another namespace", "bank", URL, "bank/registry", "shop", ""],
])("a pull secret goes to %s", (_, home, url, name, namespace, expected) => {
  const plane = planeWith("", secret(home), wasmPlugin("shop/a", `${url}, imagePullSecret: ${name}`));
  const vm = vmOf(chainsOf(plane, { identity: namespace && { namespace, serviceAccount: "default" } }));
  expect(vm.environmentVariables.keyValues.ISTIO_META_WASM_IMAGE_PULL_SECRET).toBe(expected);
});

test("pilot-agent is told of a new version when the spec changes, and only then", () => {
  const plane = planeWith("");
  const versionOf = (spec, metadata = "") => {
    put(plane, [wasmPlugin("shop/a", `${URL}, ${spec}`, { metadata })]);
    return vmOf(chainsOf(plane)).environmentVariables.keyValues.ISTIO_META_WASM_PLUGIN_RESOURCE_VERSION;
  };
  const first = versionOf("pluginConfig: { a: 1, b: 2 }");
  expect(versionOf("pluginConfig: { b: 2, a: 1 }", "annotations: { note: x }")).toBe(first);
  expect(versionOf("pluginConfig: { a: 1, b: 3 }")).not.toBe(first);
});

test.each([
  [wasmPlugin("shop/a", "url: ftp://a, phase: AUTHN"), ["client", "server"]],
  [trafficExtension("shop/a", "lua: { inlineCode: end }, phase: AUTHZ, match: [{ mode: SERVER }]"), ["server"]],
  [wasmPlugin("shop/a", "url: ftp://a, phase: AUTHN, failStrategy: FAIL_OPEN"), []],
  [wasmPlugin("shop/a", "url: ftp://a, phase: STATS"), []],
])("an invalid extension in a cluster denies what it was to guard: %#", (invalid, denied) => {
  const plane = new ControlPlane();
  plane.apply({ put: parseManifests([...BASE, invalid].join("\n---\n")).documents, contain: true });
  const chains = chainsOf(plane);
  const denies = (side) => chains[side].httpFilters.some(({ typedConfig }) => typedConfig.rules);
  expect(["client", "server"].filter(denies)).toEqual(denied);
});
