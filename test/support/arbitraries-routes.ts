import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { exportTo, manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";

export const networking = (kind, spec, name = any.ruleName) =>
  manifest("networking.istio.io/v1", kind, { name, namespace: any.namespace }, { spec });

export const port = fc
  .tuple(any.portNumber, pick("HTTP", "HTTP", "GRPC", "TCP", "TLS"))
  .map(([number, protocol]) => ({ number, protocol, name: `port-${number}` }));

export const connectionPool = pick(
  { tcp: { maxConnections: 10, connectTimeout: "1s" } },
  { tcp: { tcpKeepalive: { time: "60s" } }, http: { http2MaxRequests: 50, idleTimeout: "30s" } },
  { http: { h2UpgradePolicy: "UPGRADE", maxRequestsPerConnection: 1 } },
);

const destination = fc.record({
  host: any.exactHost,
  subset: maybe(any.subsetName),
  port: seldom(fc.record({ number: any.portNumber })),
});

const backends = some(destination, 2).map((list) =>
  list.map((each) => ({ destination: each, weight: 100 / list.length })),
);

const match = fc.record({
  uri: pick({ prefix: "/" }, { prefix: "/api" }, { exact: "/health" }, { regex: "/v[0-9]+" }),
  headers: seldom(pick({ "end-user": { exact: "jo" } })),
  port: seldom(any.portNumber),
  sourceLabels: maybe(any.selector),
  sourceNamespace: seldom(any.namespace),
});

const matching = { match: maybe(some(match, 2)) };
const httpRoute = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      ...matching,
      route: backends,
      timeout: seldom(pick("1s", "0.5s")),
      retries: seldom(pick({ attempts: 0 }, { attempts: 3, retryOn: "5xx,503" })),
      rewrite: seldom(pick({ uri: "/new" }, { authority: "api.corp.test" })),
      mirror: seldom(destination),
      fault: seldom(pick({ abort: { httpStatus: 500, percentage: { value: 10 } } }, { delay: { fixedDelay: "1s" } })),
      headers: seldom(pick({ request: { set: { "x-team": "100%%" } }, response: { remove: ["server"] } })),
      corsPolicy: seldom(pick({ allowOrigins: [{ exact: "https://corp.test" }], allowMethods: ["GET"] })),
    }),
  },
  fc.record({ ...matching, redirect: pick({ uri: "/moved" }) }),
  fc.record({ ...matching, directResponse: pick({ status: 503, body: { string: "closed" } }) }),
);

const delegating = fc.record({
  ...matching,
  delegate: fc.record({ name: any.ruleName, namespace: seldom(any.namespace) }),
  timeout: maybe(pick("2s")),
});

const connection = {
  port: seldom(any.portNumber),
  sourceLabels: seldom(any.selector),
  sourceNamespace: seldom(any.namespace),
  destinationSubnets: seldom(some(pick("10.96.0.0/24", "10.96.0.1", "10.0.0.0/8", "0.0.0.0/0", "fd00::/8"), 2)),
};
const tcpRoute = fc.record({ match: maybe(some(fc.record(connection), 2)), route: backends });

/** A server name must be among the hosts as they are written. */
function tlsRoute(hosts) {
  const names = hosts.flatMap((host) => [host, host.replace("*", "api")]);
  const match = fc.record({ ...connection, sniHosts: some(pick(...names), 2) });
  return fc.record({ match: some(match, 2), route: backends });
}

const routedHosts = fc.oneof(
  some(any.exactHost, 2, (host) => host.split(".")[0]),
  fc.tuple(any.hostPattern),
  pick(["Till.shop.svc.cluster.local"]),
);
const upToTwo = (route) => fc.array(route, { minLength: 1, maxLength: 2 });

const routeSet = routedHosts.chain((hosts) =>
  fc.record({
    hosts: fc.constant(hosts),
    gateways: seldom(pick(["mesh"], ["mesh", "edge"], ["edge"])),
    http: upToTwo(fc.oneof({ arbitrary: httpRoute, weight: 3 }, delegating)),
    tcp: maybe(upToTwo(tcpRoute)),
    tls: maybe(upToTwo(tlsRoute(hosts))),
    exportTo,
  }),
);

export const VirtualService = networking(
  "VirtualService",
  fc.oneof({ arbitrary: routeSet, weight: 3 }, fc.record({ http: upToTwo(httpRoute), exportTo })),
);

const hosts = some(
  fc
    .tuple(
      pick(".", "*", "shop", "bank"),
      fc.oneof(pick("*"), pick("*"), any.serviceHost, any.outsideHost, any.wildcardHost),
    )
    .map((parts) => parts.join("/")),
  2,
);
const outboundTrafficPolicy = seldom(
  fc.oneof(
    fc.record({ mode: pick("REGISTRY_ONLY", "ALLOW_ANY") }),
    pick({ mode: "ALLOW_ANY", egressProxy: { host: "api.corp.test", port: { number: 443 } } }),
  ),
);

const captureMode = seldom(pick("NONE", "IPTABLES"));

const ingress = fc.record({
  port,
  captureMode,
  bind: seldom(pick("0.0.0.0", "127.0.0.1", "::")),
  defaultEndpoint: maybe(pick("127.0.0.1:9090", "0.0.0.0:9090", "[::1]:9090", "unix://@app")),
  connectionPool: seldom(connectionPool),
});

const toEveryPort = fc.oneof(
  fc.record({ port: fc.record({ number: any.portNumber, protocol: pick("HTTP_PROXY") }), captureMode, hosts }),
  fc.record({ port: fc.record({ protocol: pick("HTTP", "TCP", "TLS") }), bind: pick("unix://@mesh"), hosts }),
);

export const Sidecar = networking(
  "Sidecar",
  fc.record({
    workloadSelector: maybe(fc.record({ labels: any.selector })),
    ingress: seldom(some(ingress, 2, (listener) => listener.port.number)),
    egress: fc.oneof(
      { arbitrary: fc.tuple(fc.record({ hosts })), weight: 3 },
      fc.tuple(fc.record({ port, bind: seldom(any.virtualAddress), captureMode, hosts }), fc.record({ hosts })),
      fc.tuple(fc.record({ port, hosts })),
      fc.tuple(toEveryPort, fc.record({ hosts })),
    ),
    outboundTrafficPolicy,
    inboundConnectionPool: seldom(connectionPool),
  }),
);
