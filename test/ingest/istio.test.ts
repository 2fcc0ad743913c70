import { describe, expect, test } from "vitest";
import { factsOf, read, resource, TO_TILL, withPolicy, withRoute, withSpec } from "./read.ts";

const TILL = "till.shop.svc.cluster.local";

describe("VirtualService", () => {
  const routeOf = (route) => factsOf(withRoute(route)).routeSets[0].http[0];

  test.each(["v1", "v1beta1", "v1alpha3"])("%s qualifies hosts and gateways", (version) => {
    const spec = `hosts: [Till, ${TILL}, till.web, 'FD00::1'], gateways: [mesh, a, web/b, c.web.svc], http: [{${TO_TILL}}]`;
    expect(factsOf(withSpec("VirtualService", spec).replace("/v1", `/${version}`)).routeSets).toMatchObject([
      {
        hosts: [TILL, "till.web", "fd00::1"],
        gateways: ["mesh", "shop/a", "web/b", "web/c"],
        http: [{ origin: { field: "spec.http[0]" }, matches: [{ headers: [] }] }],
      },
    ]);
  });

  test("matches", () => {
    const match = `uri: {prefix: /a}, ignoreUriCase: true, method: {exact: GET}, port: 80, sourceLabels: {app: web},
      headers: {X-User: {regex: 'j.*'}, constructor: {}}, withoutHeaders: {a: {regex: '*'}}, queryParams: {Q: {exact: ''}}`;
    expect(routeOf(`${TO_TILL}, match: [{${match}}]`).matches).toEqual([
      {
        path: { type: "prefix", value: "/a" },
        ignorePathCase: true,
        headers: [
          { name: ":method", match: { type: "exact", value: "GET" } },
          { name: "constructor" },
          { name: "x-user", match: { type: "regex", value: "j.*" } },
        ],
        withoutHeaders: [{ name: "a" }],
        query: [{ name: "Q", match: { type: "exact", value: "" } }],
        port: 80,
        sourceLabels: { app: "web" },
      },
    ]);
  });

  const mirror = (percent) => ({ mirrors: [{ backend: { host: "copy.shop.svc.cluster.local" }, percent }] });
  test.each([
    ["timeout: 1m0.5s", { timeout: 60_500 }],
    ["rewrite: {uri: /, authority: a.b}", { rewritePath: { type: "prefix", value: "/" }, rewriteAuthority: "a.b" }],
    ["rewrite: {uriRegexRewrite: {match: a, rewrite: b}}", { rewritePath: { pattern: "a", substitution: "b" } }],
    ["retries: {}", { retries: { attempts: 0, ignorePreviousHosts: undefined } }],
    [
      "retries: {attempts: 2, retryOn: '503,reset', backoff: 0.1s}",
      { retries: { attempts: 2, on: ["reset", "retriable-status-codes"], statusCodes: [503], backoff: 100 } },
    ],
    ["mirror: {host: copy}", mirror(undefined)],
    ["mirror: {host: copy}, mirrorPercent: 5", mirror(5)],
    ["mirror: {host: copy}, mirrorPercent: 5, mirrorPercentage: {value: 0.5}", mirror(0.5)],
    ["mirrors: [{destination: {host: copy}}, {destination: {host: b}, percentage: {}}]", mirror(undefined)],
  ])("%s", (route, action) => expect(routeOf(`${TO_TILL}, ${route}`).action).toMatchObject(action));

  test.each([
    [
      "route: [{destination: {host: till, subset: v1, port: {number: 80}}, weight: 9}, {destination: {host: a.b}}]",
      {
        type: "forward",
        backends: [
          { host: TILL, subset: "v1", port: 80, weight: 9 },
          { host: "a.b", weight: 0 },
        ],
        mirrors: [],
      },
    ],
    ["redirect: {uri: /a}", { type: "redirect", status: 301, path: { type: "whole", value: "/a" } }],
    [
      "redirect: {prefixRewrite: /a, derivePort: FROM_REQUEST_PORT, redirectCode: 308}",
      { type: "redirect", status: 308, port: "request", path: { type: "prefix", value: "/a" } },
    ],
    ["directResponse: {status: 503, body: {string: shut}}", { type: "respond", status: 503, body: "shut" }],
    ["directResponse: {status: 200, body: {bytes: AAE=}}", { type: "respond", status: 200, body: Uint8Array.of(0, 1) }],
  ])("%s", (route, action) => expect(routeOf(route).action).toEqual(action));

  test("a Host header becomes the authority", () => {
    const edits = "request: {set: {Host: a.b, z: '100%%', b: '%REQ(:path):9%'}}, response: {remove: [server]}";
    expect(routeOf(`${TO_TILL}, headers: {${edits}}`).headers).toEqual({
      authority: "a.b",
      request: {
        set: [
          ["b", "%REQ(:path):9%"],
          ["z", "100%%"],
        ],
        add: [],
        remove: [],
      },
      response: { set: [], add: [], remove: ["server"] },
    });
  });

  test.each([
    ["delay: {fixedDelay: 7s, percent: 10}", { delay: { duration: 7000, percent: 10 } }],
    ["abort: {grpcStatus: UNAVAILABLE, percentage: {value: 0.1}}", { abort: { grpcStatus: 14, percent: 0.1 } }],
    ["abort: {httpStatus: 500}", { abort: { httpStatus: 500, percent: 0 } }],
  ])("%s", (fault, expected) => expect(routeOf(`${TO_TILL}, fault: {${fault}}`).fault).toEqual(expected));

  test("CORS, with the older allowOrigin", () => {
    expect(routeOf(`${TO_TILL}, corsPolicy: {allowOrigin: [a], allowMethods: [GET], maxAge: 1h}`).cors).toEqual({
      origins: [{ type: "exact", value: "a" }],
      methods: ["GET"],
      headers: [],
      exposeHeaders: [],
      maxAge: 3_600_000,
      forwardUnmatchedPreflights: true,
    });
  });
});

describe("DestinationRule", () => {
  test.each([
    ["loadBalancer: {simple: LEAST_CONN}", { loadBalancer: { balancing: { type: "least-request" } } }],
    ["loadBalancer: {simple: UNSPECIFIED, warmupDurationSecs: 5s}", { loadBalancer: { warmup: { duration: 5000 } } }],
    [
      "loadBalancer: {consistentHash: {httpCookie: {name: id, ttl: 0s}}}",
      {
        loadBalancer: {
          balancing: {
            type: "ring-hash",
            key: { type: "cookie", name: "id", ttl: 0, attributes: [] },
            minimumRingSize: 1024,
          },
        },
      },
    ],
    [
      "loadBalancer: {consistentHash: {useSourceIp: true, maglev: {tableSize: 65537}}}",
      { loadBalancer: { balancing: { type: "maglev", key: { type: "source-ip" }, tableSize: 65_537 } } },
    ],
    [
      "connectionPool: {tcp: {maxConnections: 0, idleTimeout: 0s}, http: {http2MaxRequests: 9, h2UpgradePolicy: DEFAULT}}",
      { connectionPool: { tcpIdleTimeout: 0, maxRequests: 9 } },
    ],
    [
      "outlierDetection: {consecutive5xxErrors: 0, interval: 1s, maxEjectionPercent: 0}, loadBalancer: null",
      { outlierDetection: { consecutive5xx: 0, interval: 1000, splitLocalErrors: false } },
    ],
  ])("%s", (policy, all) => expect(factsOf(withPolicy(policy)).destinationRules[0].policy.all).toStrictEqual(all));

  test("subsets, ports and callers", () => {
    const spec = `host: Till, workloadSelector: {matchLabels: {app: web}}, subsets: [{name: v1, labels: {version: v1},
      trafficPolicy: {portLevelSettings: [{port: {number: 80}, loadBalancer: {simple: RANDOM}}]}}]`;
    const ports = [{ port: 80, policy: { loadBalancer: { balancing: { type: "random" } } } }];
    expect(factsOf(withSpec("DestinationRule", spec)).destinationRules).toMatchObject([
      { host: TILL, callers: { app: "web" }, exportTo: ["."], subsets: [{ name: "v1", policy: { ports } }] },
    ]);
  });
});

describe("ServiceEntry", () => {
  const servicesOf = (spec) => factsOf(withSpec("ServiceEntry", spec)).services;

  test("each host is a service, which resolves its own name", () => {
    const spec = "hosts: [A.test, a.test, b], resolution: DNS, ports: [{name: w, number: 443, protocol: HTTPS}]";
    const ports = [{ name: "w", number: 443, protocol: "tls", target: 443 }];
    expect(servicesOf(spec)).toMatchObject([
      { id: "ServiceEntry/shop/till/a.test", external: true, ports, workloads: [{ addresses: ["a.test"] }] },
      { host: "b", resolution: "dns", workloads: [{ addresses: ["b"] }] },
    ]);
  });

  test.each([
    ["addresses: [10.1.2.3/8]", { resolution: "original", addresses: [{ address: "10.0.0.0", prefixLength: 8 }] }],
    ["exportTo: ['~'], location: MESH_INTERNAL", { exportTo: [], external: false }],
    ["resolution: DNS, workloadSelector: {labels: {app: vm}}", { selector: { app: "vm" }, workloads: [] }],
    [
      "resolution: STATIC, ports: [{name: w, number: 1}], endpoints: [{address: 10.0.0.1, ports: {w: 2}, weight: 3}]",
      { ports: [{ protocol: "auto" }], workloads: [{ type: "inline", ports: { w: 2 }, weight: 3, sidecar: false }] },
    ],
  ])("%s", (spec, service) => expect(servicesOf(`hosts: [a.test], ${spec}`)).toMatchObject([service]));
});

describe("WorkloadEntry", () => {
  test("metadata's labels win, and a service account implies a sidecar", () => {
    const spec = "address: 10.0.0.1, labels: {a: spec, b: spec}, serviceAccount: vm, locality: eu/a/";
    expect(factsOf(withSpec("WorkloadEntry", spec, "labels: {a: meta}")).workloads).toMatchObject([
      { type: "entry", labels: { a: "meta", b: "spec" }, sidecar: true, locality: "eu/a", health: "healthy" },
    ]);
  });

  test.each([
    ["", "unhealthy"],
    ["conditions: [{type: Healthy, status: 'True'}]", "healthy"],
  ])("when probed, status {%s} is %s", (status, health) => {
    const probed = "annotations: {proxy.istio.io/health-checks-enabled: 'true'}";
    const text = resource("WorkloadEntry", `spec: {address: 10.0.0.1}\nstatus: {${status}}`, probed);
    expect(factsOf(text).workloads[0].health).toBe(health);
  });
});

describe("Sidecar", () => {
  test("egress", () => {
    const spec = `workloadSelector: {}, outboundTrafficPolicy: {}, egress: [
      {port: {number: 80, protocol: HTTP}, bind: 127.0.0.1, captureMode: NONE, hosts: [web/A.test]},
      {hosts: [./*, '~/*.test']}]`;
    const [sidecar] = factsOf(withSpec("Sidecar", spec)).sidecars;
    expect(sidecar).toMatchObject({ selector: undefined, unknownTraffic: "block" });
    expect(sidecar.egress).toEqual([
      {
        port: { number: 80, protocol: "http" },
        bind: "127.0.0.1",
        captured: false,
        hosts: [{ namespace: "web", host: "a.test", exclude: false }],
      },
      {
        captured: true,
        hosts: [
          { namespace: ".", host: "*", exclude: false },
          { namespace: "*", host: "*.test", exclude: true },
        ],
      },
    ]);
  });

  test("leaving out its only listener does not open it to every host", () => {
    const { facts } = read(withSpec("Sidecar", "egress: [{port: {number: 1, protocol: UDP}, hosts: [./*]}]"));
    expect(facts.sidecars[0].egress).toEqual([{ captured: true, hosts: [] }]);
  });
});
