/** One connection manager at a time: what explain makes of a request, against what Envoy answers and forwards. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { createServer, request as send } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromJson } from "@bufbuild/protobuf";
import * as fc from "fast-check";
import { SignJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { runHttpFilters } from "../../core/explain/filters/index.ts";
import { HttpConnectionManagerSchema } from "../../core/gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { meshOf, policy, registry, TILL as SUBJECT } from "../authorization/support.ts";
import { policy as tokens, TILL } from "../jwt/support.ts";
import { KEY, trial } from "../support/arbitraries-filters.ts";
import { runs } from "../support/arbitraries.ts";
import { until } from "../support/cli.ts";
import { manifest, meshConfig, planeOf, rendered } from "../support/mesh.ts";
import { ENVOY, PEER_PATH } from "./harness/peers.ts";

const inner = (value) => JSON.stringify(value).slice(1, -1);

function manifestsOf({ gateway, settings, jwtRules, policies, route: http }) {
  const server = '{ port: { number: 8080, name: http, protocol: HTTP }, hosts: ["*"] }';
  const entrance = [
    manifest("Gateway", "shop/door", `selector: { app: till }, servers: [${server}]`).replace(
      "v1",
      "networking.istio.io/v1",
    ),
    manifest("VirtualService", "shop/door", inner({ hosts: ["*"], gateways: ["door"], http: [http] })),
  ];
  return [
    ...TILL,
    meshConfig(JSON.stringify(settings)),
    tokens("shop/tokens", { jwtRules }),
    ...policies.map((spec, index) => policy(`shop/p${index}`, inner(spec))),
    ...(gateway ? entrance : []),
  ];
}

/** The served connection manager, with its one route in line and leading to the test's server. */
function managerOf(manifests, gateway) {
  const { listeners, routes } = rendered(planeOf(manifests), "shop/till", {
    build: "upstream",
    role: gateway ? "router" : "sidecar",
  });
  const { rds, ...manager } = Object.values(listeners)
    .filter(({ name }) => gateway || name === "virtualInbound")
    .flatMap(({ filterChains }) => filterChains.flatMap(({ filters }) => filters))
    .find(({ typedConfig }) => typedConfig.httpFilters).typedConfig;
  const [only] = (rds ? routes[rds.routeConfigName] : manager.routeConfig).virtualHosts[0].routes;
  const virtualHosts = [{ name: "all", domains: ["*"], routes: [{ ...only, route: { cluster: "echo" } }] }];
  return { ...manager, routeConfig: { virtualHosts } };
}

async function onTheWire({ method, path, source, headers: given, odd, place, claims: signed, junk }) {
  const claims = junk ? undefined : signed;
  const token =
    junk ?? (claims && (await new SignJWT(claims).setProtectedHeader({ alg: KEY.alg }).sign(KEY.privateKey)));
  const inHeaders = {
    bearer: { authorization: `Bearer ${token}` },
    "x-token": { "x-token": token },
    prefixed: { "x-token": `T ${token}` },
    cookie: { cookie: `a=1; t=${token}` },
  }[place];
  const query = token && !inHeaders ? `${path.includes("?") ? "&" : "?"}${place}=${token}` : "";
  return { method, path: path + query, source, headers: { ...given, ...odd, ...(token && inHeaders) }, claims };
}

const FORWARDED = [
  "authorization",
  "x-token",
  "cookie",
  "x-user",
  "x-payload",
  "x-team",
  "x_odd",
  "x-forwarded-for",
  "x-forwarded-proto",
  "x-forwarded-client-cert",
  "x-envoy-external-address",
];

/** Envoy may reorder a query from which it takes a token. */
const arrival = (target, headerOf) => ({
  path: target.split("?")[0],
  query: [...new URLSearchParams(target.split("?")[1])].map(String).toSorted(),
  ...Object.fromEntries(FORWARDED.map((name) => [name, headerOf(name)])),
});

function explained(manager, mesh, { method, path, source, headers: { host, ...rest }, claims }) {
  const sent = { ...rest, ":method": method, ":path": path, ":authority": host };
  const headers = Object.fromEntries(Object.entries(sent).map(([name, value]) => [name, [value].flat()]));
  const connection = { source, destination: { address: "10.1.0.1", port: 8080 }, filterState: {}, metadata: {} };
  const around = {
    mesh,
    subject: SUBJECT,
    locate: (origin) => origin,
    extension: () => undefined,
    route: () => ({ route: manager.routeConfig.virtualHosts[0].routes[0] }),
  };
  const { end, request, notes } = runHttpFilters(manager, { headers, claims }, connection, around);
  const outcome = end
    ? { status: end.status, location: end.location }
    : arrival(request.headers[":path"][0], (name) => request.headers[name]?.join());
  return { outcome, notes };
}

/** The PROXY line gives a connection on a Unix socket its addresses. */
async function observed(socketPath, { method, path, source, headers }) {
  const socket = connect(socketPath);
  socket.write(`PROXY TCP4 ${source} 10.1.0.1 40000 8080\r\n`);
  const [response] = await once(send({ createConnection: () => socket, method, path, headers }).end(), "response");
  const body = Buffer.concat(await response.toArray()).toString();
  socket.destroy();
  if (response.statusCode !== 299) return { status: response.statusCode, location: response.headers.location };
  const echoed = JSON.parse(body);
  return arrival(echoed.url, (name) => echoed.headers[name]?.join());
}

/** An Envoy without a network, with a Unix socket for each connection manager. */
async function envoyWith(managers) {
  const folder = mkdtempDisposableSync(join(tmpdir(), "luff-filters-"));
  const at = (name) => join(folder.path, `${name}`);
  const echo = createServer(({ url, headersDistinct: headers }, response) =>
    response.writeHead(299).end(JSON.stringify({ url, headers })),
  );
  await once(echo.listen(at("echo")), "listening");
  const proxyLine = {
    "@type": "type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol",
  };
  const listeners = managers.map((typedConfig, index) => ({
    address: { pipe: { path: at(index) } },
    listenerFilters: [{ name: "proxy", typedConfig: proxyLine }],
    filterChains: [{ filters: [{ name: "http", typedConfig }] }],
  }));
  const endpoints = [{ lbEndpoints: [{ endpoint: { address: { pipe: { path: at("echo") } } } }] }];
  const clusters = [{ name: "echo", loadAssignment: { clusterName: "echo", endpoints } }];
  writeFileSync(at("envoy.json"), JSON.stringify({ staticResources: { listeners, clusters } }));
  const flags = ["--disable-hot-restart", "--log-level", "error", "--concurrency", "1", "-c", at("envoy.json")];
  const envoy = spawn("unshare", ["--net", ENVOY, ...flags], {
    env: { ...process.env, PATH: PEER_PATH },
    stdio: ["ignore", "ignore", "inherit"],
  });
  onTestFinished(() => {
    envoy.kill("SIGKILL");
    echo.close().closeAllConnections();
    folder.remove();
  });
  await until(() => expect(existsSync(at(managers.length - 1))).toBe(true));
  await until(() => observed(at(managers.length - 1), { path: "/", source: "10.1.0.7" }));
  return at;
}

test("explain's filters answer and forward as Envoy's do", async () => {
  const trials = (await fc.sample(trial, runs(60))).map((drawn) => ({ ...drawn, manifests: manifestsOf(drawn) }));
  const managers = trials.map(({ manifests, gateway }) => managerOf(manifests, gateway));
  const socketOf = await envoyWith(managers);
  const [wrong, refusals, seen] = [[], [], new Set()];
  for (const [index, { manifests, calls, ...drawn }] of trials.entries()) {
    const { "@type": _, ...json } = managers[index];
    const [manager, mesh] = [fromJson(HttpConnectionManagerSchema, json, { registry }), meshOf(manifests)];
    for (const request of await Promise.all(calls.map(onTheWire))) {
      const [{ outcome, notes }, actual] = [
        explained(manager, mesh, request),
        await observed(socketOf(index), request),
      ];
      seen.add(actual.status ?? "forwarded");
      const differing = Object.keys({ ...outcome, ...actual }).filter((key) => `${outcome[key]}` !== `${actual[key]}`);
      if (differing.length > 0) wrong.push({ differing, outcome, actual, request, drawn });
      refusals.push(...notes.filter(({ decision }) => decision.startsWith("no ALLOW")));
    }
  }
  expect(wrong.slice(0, 1)).toEqual([]);
  // Whenever no rule allows a request, the nearest has a condition that failed.
  expect(new Set(refusals.map(({ nearest }) => nearest?.failed.length > 0))).toEqual(new Set([true]));
  expect([...seen]).toEqual(expect.arrayContaining(["forwarded", 200, 307, 400, 401, 403, 418]));
});
