import { describe, expect, test } from "vitest";
import { meshConfig, pod, service } from "../support/mesh.ts";
import {
  cause,
  deployment,
  fates,
  hops,
  meshOf,
  resource,
  routes,
  serviceOf,
  shopWith,
  strict,
} from "./journey-support.ts";

const rule = (host, policy) =>
  resource("DestinationRule", `shop/${host}`, `host: ${host}, trafficPolicy: { ${policy} }`);

describe("a STRICT server", () => {
  test("closes a plaintext client's connection, by the policy that says so", () => {
    const ask = shopWith(strict("istio-system/default"));
    for (const from of ["shop/legacy", "outside"]) {
      const answer = ask("http://cart.shop", { from });
      expect(fates(answer)).toEqual(["100% denied"]);
      expect(cause(answer)).toBe("PeerAuthentication default spec.mtls.mode");
    }
    expect(ask("http://cart").destinations).toMatchObject([{ verdict: "allowed", mtls: true }]);
  });

  test("makes exceptions by its own port", () => {
    const ask = shopWith(
      strict("shop/cart", "selector: { matchLabels: { app: cart } }, portLevelMtls: { 8080: { mode: PERMISSIVE } }"),
    );
    const answer = ask("http://cart", { from: "shop/legacy" });
    expect(answer.destinations).toMatchObject([{ verdict: "allowed", mtls: false }]);
    expect(cause(answer, "tls")).toBe("PeerAuthentication cart spec.portLevelMtls.8080.mode");
    expect(ask("tcp://cart:9000", { from: "shop/legacy" }).verdict).toBe("denied");
  });

  test("clashes with a rule that turns TLS off, and both are named", () => {
    const answer = shopWith(
      strict(),
      rule("cart", "portLevelSettings: [{ port: { number: 80 }, tls: { mode: DISABLE } }]"),
    )("http://cart");
    expect(answer).toMatchObject({ verdict: "denied", status: 503 });
    expect(answer.steps.filter(({ stage }) => stage === "tls").map(({ source }) => source!.field)).toEqual([
      "spec.trafficPolicy.portLevelSettings[0].tls",
      "spec.mtls.mode",
    ]);
  });

  test("refuses an application's own TLS, which a permissive one passes on", () => {
    expect(shopWith(strict())("tls://cart:9000", { from: "shop/legacy" }).verdict).toBe("denied");
    expect(shopWith()("tls://cart:9000", { from: "shop/legacy" }).verdict).toBe("allowed");
  });
});

test.each([
  ["legacy", "tls: { mode: ISTIO_MUTUAL }"],
  ["cart", "tls: { mode: ISTIO_MUTUAL, subjectAltNames: [spiffe://cluster.local/ns/shop/sa/other] }"],
])("a call to %s with %s fails its handshake", (host, policy) => {
  expect(shopWith(rule(host, policy))(`http://${host}`).destinations).toMatchObject([
    { verdict: "unreachable", status: 503, mtls: false },
  ]);
});

test("the mesh's TLS to a host that is no workload is unknown", () => {
  const entry = resource(
    "ServiceEntry",
    "shop/api",
    "hosts: [api.test], resolution: DNS, ports: [{ name: http, number: 80, protocol: HTTP }]",
  );
  expect(shopWith(entry)("http://api.test").verdict).toBe("allowed");
  expect(shopWith(entry, rule("api.test", "tls: { mode: ISTIO_MUTUAL }"))("http://api.test").verdict).toBe("unknown");
});

describe("where only some endpoints fail", () => {
  const plain = (count) =>
    Array.from({ length: count }, (_, at) => deployment(`shop/cart-old${at}`, 'sidecar.istio.io/inject: "false"'));
  const FORCED = rule("cart", "tls: { mode: ISTIO_MUTUAL }");
  const retrying = (retries) => routes(`{ retries: { ${retries} }, route: [{ destination: { host: cart } }] }`);
  const sorted = (answer) => fates(answer).toSorted();

  test("a request is retried past a failed handshake, and a connection is not", () => {
    const ask = shopWith(FORCED, ...plain(2));
    expect(fates(ask("http://cart"))).toEqual(["100% allowed"]);
    expect(ask("http://cart").steps.map(({ decision }) => decision)).toContainEqual(
      expect.stringMatching(/^retries the 50%/),
    );
    expect(sorted(ask("tcp://cart:9000"))).toEqual(["50% allowed", "50% unreachable"]);
  });

  test("it fails if all its attempts do", () => {
    expect(sorted(shopWith(FORCED, ...plain(3))("http://cart"))).toEqual(["10% unreachable 503", "90% allowed"]);
    expect(sorted(shopWith(FORCED, ...plain(2), retrying("attempts: 0"))("http://cart"))).toEqual([
      "50% allowed",
      "50% unreachable 503",
    ]);
  });

  test("a connection that is closed once made is retried only if the route asks", () => {
    const clash = [
      rule("cart", "tls: { mode: DISABLE }"),
      strict("shop/v2", "selector: { matchLabels: { version: v2 } }"),
    ];
    expect(sorted(shopWith(...clash)("http://cart"))).toEqual(["50% allowed", "50% denied 503"]);
    expect(fates(shopWith(...clash, retrying("attempts: 1, retryOn: reset"))("http://cart"))).toEqual(["100% allowed"]);
  });
});

test("plaintext is put down to the policy that asks for it", () => {
  const { steps } = shopWith(resource("PeerAuthentication", "shop/plain", "mtls: { mode: DISABLE }"))("http://cart");
  expect(steps.find(({ stage }) => stage === "tls")).toMatchObject({ at: "shop/web", source: { name: "plain" } });
});

test("a Sidecar's ingress port leads to the application's own", () => {
  const ingress = "ingress: [{ port: { number: 9000, name: tcp, protocol: TCP }, defaultEndpoint: '127.0.0.1:9001' }]";
  const answer = shopWith(resource("Sidecar", "shop/cart", `workloadSelector: { labels: { app: cart } }, ${ingress}`))(
    "tcp://cart:9000",
  );
  expect(answer.destinations).toMatchObject([{ targetPort: 9001, workloads: ["shop/cart-v1", "shop/cart-v2"] }]);
});

test("a sniffed port is HTTP to the server only if its client's proxy says so", () => {
  const policy = resource("AuthorizationPolicy", "shop/reads", "rules: [{ to: [{ operation: { methods: [GET] } }] }]");
  const ask = shopWith(deployment("shop/any"), serviceOf("shop/any", "{ port: 7000 }"), policy);
  expect(["http://any:7000", "h2c://any:7000", "tcp://any:7000"].map((url) => ask(url).verdict)).toEqual([
    "allowed",
    "allowed",
    "denied",
  ]);
});

test("endpoints that fare differently are destinations of their own, and unready ones get nothing", () => {
  const meshed = "security.istio.io/tlsMode: istio";
  const ask = meshOf(
    [
      pod("shop/web", "10.1.0.1", meshed),
      ...[2, 3, 4].map((at) => pod(`shop/cart-${at}`, `10.1.0.${at}`, `app: cart, ${meshed}`)),
      pod("shop/cart-old", "10.1.0.5", 'app: cart, sidecar.istio.io/inject: "false"'),
      pod("shop/cart-down", "10.1.0.6", `app: cart, ${meshed}`, { ready: false }),
      service("shop/cart", "10.96.0.1"),
      service("shop/empty", "10.96.0.2"),
    ],
    { offline: false },
  );
  expect(ask("http://cart").destinations).toMatchObject([
    { weight: 75, mtls: true, workloads: ["shop/cart-2", "shop/cart-3", "shop/cart-4"] },
    { weight: 25, mtls: false, workloads: ["shop/cart-old"] },
  ]);
  expect(ask("http://empty", { from: "shop/cart-old", address: "10.96.0.1" }).destinations[0].host).toBe(
    "cart.shop.svc.cluster.local",
  );
  expect(fates(ask("http://empty"))).toEqual(["100% unreachable 503"]);
});

test("a caller stays in its zone for as long as that is healthy enough", () => {
  const at = (name, last, zone, ready = true) =>
    pod(`shop/${name}`, `10.1.0.${last}`, `app: ${name.split("-")[0]}, istio-locality: eu.${zone}`, { ready });
  const reached = (...more) =>
    meshOf([
      at("web", 1, "a"),
      at("cart-near", 2, "a"),
      at("cart-far", 3, "b"),
      service("shop/cart", "10.96.0.1"),
      rule("cart", "outlierDetection: { consecutive5xxErrors: 5 }"),
      ...more,
    ])("http://cart").destinations.flatMap(({ workloads }) => workloads);
  expect(reached()).toEqual(["shop/cart-near"]);
  expect(reached(at("cart-down", 4, "a", false))).toEqual(["shop/cart-far", "shop/cart-near"]);
});

describe("names", () => {
  const DB = [
    resource("StatefulSet", "shop/db", "template: { metadata: { labels: { app: db } } }"),
    serviceOf("shop/db", "{ name: tcp, port: 5432 }", "clusterIP: None"),
    resource("Service", "shop/basket", "type: ExternalName, externalName: cart.shop.svc.cluster.local"),
    resource("Service", "shop/loop", "type: ExternalName, externalName: loop.shop.svc.cluster.local"),
  ];
  const ask = shopWith(...DB);

  test.each(["cart", "cart.shop", "cart.shop.svc", "Cart.shop.svc.cluster.local.", "basket"])(
    "%s is the Service",
    (name) => {
      expect(ask(`http://${name}`).destinations).toMatchObject([
        { host: "cart.shop.svc.cluster.local", verdict: "allowed" },
      ]);
    },
  );

  test.each(["db", "db-0.db"])("%s is a pod of a headless Service", (name) => {
    expect(ask(`tcp://${name}:5432`).destinations).toMatchObject([
      { verdict: "allowed", mtls: true, workloads: ["shop/db"] },
    ]);
  });

  test.each(["http://kart", "http://kart.shop.svc.cluster.local", "http://loop", "http://cart:81"])(
    "%s leads nowhere",
    (url) => {
      expect(ask(url).verdict).toBe("unreachable");
    },
  );

  test("that a sidecar answers tell apart two entries on one TCP port", () => {
    const entry = (name) =>
      resource(
        "ServiceEntry",
        `shop/${name}`,
        `hosts: [${name}.test], resolution: DNS, ports: [{ name: tcp, number: 7, protocol: TCP }]`,
      );
    const reached = (...more) => shopWith(entry("a"), entry("b"), ...more)("tcp://b.test:7").destinations[0].host;
    expect(reached()).toBe("a.test");
    expect(reached(meshConfig("defaultConfig: { proxyMetadata: { ISTIO_META_DNS_CAPTURE: 'true' } }"))).toBe("b.test");
  });
});

describe("a pod's annotations", () => {
  const NOBODY = resource("AuthorizationPolicy", "shop/nobody", " ");
  const annotated = (id, annotations, ...more) => shopWith(deployment(id, "", annotations), ...more);

  test.each([
    ['excludeInboundPorts: "1, 8080"', "allowed"],
    ['excludeInboundPorts: "80"', "denied"],
    ['includeInboundPorts: "1"', "allowed"],
    ['includeInboundPorts: ""', "allowed"],
  ])("with %s, a server that lets no one in has its port %s", (annotation, verdict) => {
    const ask = annotated("shop/open", `traffic.sidecar.istio.io/${annotation}`, serviceOf("shop/open"), NOBODY);
    expect(ask("http://open", { from: "shop/legacy" }).verdict).toBe(verdict);
  });

  test("take a connection round the client's sidecar", () => {
    const answer = annotated(
      "shop/direct",
      'traffic.sidecar.istio.io/excludeOutboundPorts: "80"',
      strict(),
    )("http://cart", { from: "shop/direct" });
    expect(answer.verdict).toBe("denied");
    expect(answer.steps[0].source!.field).toBe(
      'spec.template.metadata.annotations["traffic.sidecar.istio.io/excludeOutboundPorts"]',
    );
  });

  test("that ask where a made-up address lies are unknown", () => {
    const ask = annotated("shop/direct", "traffic.sidecar.istio.io/includeOutboundIPRanges: 10.96.0.0/12");
    expect(["http://cart", "http://192.0.2.1"].map((url) => ask(url, { from: "shop/direct" }).verdict)).toEqual([
      "unknown",
      "allowed",
    ]);
  });

  test("make it a gRPC application, which routes for itself and enforces its own policies", () => {
    const PROXYLESS = "inject.istio.io/templates: grpc-agent";
    const policy = resource(
      "AuthorizationPolicy",
      "shop/rpc",
      "rules: [{ to: [{ operation: { paths: [/Shop/Get] } }] }]",
    );
    const ask = annotated(
      "shop/caller",
      PROXYLESS,
      deployment("shop/rpc", "", PROXYLESS),
      serviceOf("shop/rpc", "{ name: grpc, port: 7070 }"),
      policy,
    );
    const call = (method) => ask(`grpc://rpc:7070/Shop/${method}`, { from: "shop/caller" });
    expect(hops(call("Get"))).toEqual(["client shop/caller", "server shop/rpc"]);
    expect([call("Get").verdict, call("Put").verdict]).toEqual(["allowed", "denied"]);
  });
});
