import { describe, expect, test } from "vitest";
import { manifest, meshConfig } from "../support/mesh.ts";
import { app, checked, deployment, namespace, planeWith, resource } from "./support.ts";

const cart = app("shop/cart");
const bare = app("shop/cart", { labels: 'sidecar.istio.io/inject: "false"' });
const policy = (spec, labels = "app: cart") =>
  resource("AuthorizationPolicy", "shop/p", `selector: { matchLabels: { ${labels} } }, ${spec}`);
const from = (source) => `rules: [{ from: [{ source: { ${source} } }] }]`;
const on = (operation) => `rules: [{ to: [{ operation: { ${operation} } }] }]`;

describe("an AuthorizationPolicy", () => {
  test.each([
    from("principals: [cluster.local/ns/shop/sa/cart], namespaces: [shop]"),
    from("principals: [partner.example/billing, other.example/ns/a/sa/b]"),
    from("principals: [cluster.local/ns/istio-system/sa/istio-ingressgateway-service-account]"),
    on('ports: ["8080"], methods: [GET]'),
  ])("with %s is sound", (spec) => expect(checked([cart, policy(spec)])).toEqual([]));

  test.each([
    [
      from("principals: [cluster.local/ns/shop/sa/crat]"),
      /^warning unknown-principal .* "crat"; did you mean "cart"\?$/,
    ],
    [from("principals: [cluster.local/ns/shop/sa/nightly-job]"), /^info unknown-principal /],
    [from("serviceAccounts: [shop/crat]"), /^warning unknown-principal /],
    [from("principals: [shop/cart]"), /^warning unknown-principal .* is not of the form/],
    [from("namespaces: [shpo]"), /^warning missing-namespace .* did you mean "shop"\?$/],
    [from("namespaces: [bank]"), /^info missing-namespace /],
    [from('requestPrincipals: ["*"]'), /^warning unverified-claims /],
    [on('ports: ["80"]'), /^warning wrong-port .* port 80 is that of Service shop\/cart, .* write 8080$/],
    ["action: CUSTOM, provider: { name: opa }, rules: [{}]", /^warning provider .* denies all that it matches/],
  ])("with %s", (spec, finding) => expect(checked([cart, policy(spec)])).toEqual([expect.stringMatching(finding)]));

  test("whose provider the MeshConfig lacks is an error", () => {
    const custom = policy("action: CUSTOM, provider: { name: opa }, rules: [{}]");
    expect(checked([cart, meshConfig("{}"), custom])).toEqual([expect.stringMatching(/^error provider /)]);
  });

  test("that selects nothing names the slip", () => {
    expect(checked([cart, policy("rules: [{}]", "app: crat")])).toEqual([
      'warning unmatched-selector AuthorizationPolicy shop/p: spec.selector: has no effect: no workload in shop has the labels app=crat; did you mean "cart"?',
    ]);
  });

  test("for a gateway that is installed elsewhere is sound", () => {
    expect(checked([cart, policy("rules: [{}]", "istio: ingressgateway")])).toEqual([]);
  });

  test("for workloads with no proxy is not enforced", () => {
    const manifests = [bare, policy("action: DENY, rules: [{}]")];
    expect(checked(manifests)).toEqual([
      expect.stringMatching(/^warning unenforced-policy .* Deployment shop\/cart, have no sidecar/),
    ]);
    expect(planeWith(manifests).explain({ from: "outside", url: "http://cart.shop" }).verdict).toBe("allowed");
  });

  test("that targets an Istio Gateway is not enforced", () => {
    const gateway = resource(
      "Gateway",
      "shop/door",
      "selector: { istio: ingressgateway }, servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: [a.test] }]",
    );
    const targeted = resource(
      "AuthorizationPolicy",
      "shop/p",
      "targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: door }]",
    );
    expect(checked([gateway, targeted])).toEqual([
      expect.stringMatching(/^warning unenforced-policy .* that is an Istio Gateway/),
    ]);
  });

  test("that denies a path closes a TCP port", () => {
    const mixed = app("shop/cart", { ports: "{ name: http, port: 80 }, { name: tcp-db, port: 5432 }" });
    const manifests = [mixed, app("shop/web"), policy(`action: DENY, ${on("paths: [/admin]")}`)];
    expect(checked(manifests)).toEqual([
      expect.stringMatching(/^warning http-rule-on-tcp .* TCP port 5432 of Deployment shop\/cart/),
    ]);
    expect(planeWith(manifests).explain({ from: "shop/web", url: "tcp://cart:5432" }).verdict).toBe("denied");
    expect(checked([mixed, policy(`action: DENY, ${on('paths: [/admin], ports: ["80"]')}`)])).toEqual([]);
  });

  test("that allows a method allows nothing over TCP", () => {
    const findings = checked([app("shop/cart", { ports: "{ name: tcp, port: 80 }" }), policy(on("methods: [GET]"))]);
    expect(findings).toEqual([expect.stringMatching(/^warning http-rule-on-tcp .* allows nothing/)]);
  });

  test("that is invalid gives no findings about what stands in for it", () => {
    expect(checked([bare, policy("rules: 3")])).toEqual([expect.stringMatching(/^error invalid /)]);
  });
});

test.each([
  [
    "istio-system/p",
    "selector: { matchLabels: { app: cart } }, mtls: { mode: STRICT }",
    /^warning unenforced-policy .* root namespace/,
  ],
  [
    "shop/p",
    "selector: { matchLabels: { app: cart } }, portLevelMtls: { 80: { mode: DISABLE } }",
    /^warning wrong-port .* write 8080$/,
  ],
])("a PeerAuthentication %s with %s", (id, spec, finding) => {
  expect(checked([cart, resource("PeerAuthentication", id, spec)])).toEqual([expect.stringMatching(finding)]);
});

describe("TLS settings", () => {
  const rule = (mode, host = "cart") =>
    resource("DestinationRule", "shop/cart", `host: "${host}", trafficPolicy: { tls: { mode: ${mode} } }`);
  const peer = (mode) => resource("PeerAuthentication", "shop/default", `mtls: { mode: ${mode} }`);
  const bypassed = [
    cart[0],
    deployment("shop/cart", "app: cart", { annotations: 'traffic.sidecar.istio.io/excludeInboundPorts: "8080"' }),
  ];
  const SERVERS = {
    sidecar: cart,
    bypassed,
    bare,
    ambient: app("shop/cart", { labels: "istio.io/dataplane-mode: ambient" }),
  };
  const combinations = Object.keys(SERVERS).flatMap((server) =>
    ["STRICT", "PERMISSIVE", "DISABLE"].flatMap((accepts) =>
      ["auto", "no auto", "DISABLE", "ISTIO_MUTUAL"].map((sends) => ({ server, accepts, sends })),
    ),
  );

  test.each(combinations)(
    "clash only where explain fails the request: $sends to $accepts, $server",
    ({ server, accepts, sends }) => {
      const client = sends === "auto" ? [] : sends === "no auto" ? meshConfig("enableAutoMtls: false") : rule(sends);
      const plane = planeWith([SERVERS[server], app("bank/web"), peer(accepts), client]);
      const { verdict } = plane.explain({ from: "bank/web", url: "http://cart.shop" });
      const clashes = plane.check().filter(({ code }) => code === "tls-conflict");
      expect(clashes.map(({ severity }) => severity)).toEqual(
        verdict === "allowed" ? [] : [sends === "auto" ? "warning" : "error"],
      );
    },
  );

  test("a clash names both sides, once for a wildcard", () => {
    expect(checked([cart, app("shop/web"), peer("STRICT"), rule("DISABLE", "*.shop.svc.cluster.local")])).toEqual([
      "error tls-conflict DestinationRule shop/cart: spec.trafficPolicy.tls: is DISABLE, so calls to cart.shop.svc.cluster.local:80 fail: PeerAuthentication shop/default has Deployment shop/cart accept only mutual TLS on port 8080",
    ]);
  });

  test("TLS that is started towards a TLS port is double", () => {
    const entry = (protocol) =>
      resource(
        "ServiceEntry",
        "shop/api",
        `hosts: [api.test], resolution: DNS, ports: [{ number: 443, name: web, protocol: ${protocol} }]`,
      );
    const clashes = (protocol) =>
      checked([entry(protocol), rule("SIMPLE", "api.test")]).filter((it) => it.includes("tls-conflict"));
    expect([clashes("HTTPS"), clashes("HTTP")]).toEqual([[expect.stringContaining("encrypted twice")], []]);
  });
});

describe("a gateway's Secret", () => {
  const server =
    "{ port: { number: 443, name: https, protocol: HTTPS }, hosts: [a.test], tls: { mode: SIMPLE, credentialName: cert } }";
  const door = [
    resource("Gateway", "shop/door", `selector: { app: door }, servers: [${server}]`),
    deployment("edge/door", "app: door"),
  ];
  const secret = (id) => manifest("Secret", id, "", { rest: "stringData: { tls.crt: nonsense, tls.key: nonsense }" });

  test.each([
    [[], /^info missing-secret Gateway shop\/door: spec.servers\[0\].tls: .* Secret edge\/cert does not exist/],
    [secret("edge/other"), /^warning missing-secret /],
    [
      secret("shop/cert"),
      /^warning missing-secret .* there is one in shop, but a proxy reads only those of its own namespace$/,
    ],
    [secret("edge/cert"), /^error credential .* cannot be used/],
  ])("case %#", (secrets, finding) => expect(checked([door, secrets])).toEqual([expect.stringMatching(finding)]));
});

describe("a pod template", () => {
  test.each([
    ['sidecar.istio.io/proxyCpu: "1"', /^warning unknown-annotation .* did you mean "sidecar.istio.io\/proxyCPU"\?$/],
    ['sidecar.istio.io/proxyMemory: "1GB"', /^warning invalid-annotation /],
    ['traffic.sidecar.istio.io/excludeOutboundIPRanges: "10.0.0.1"', /^warning invalid-annotation /],
    ['proxy.istio.io/config: "a: ["', /^warning invalid-annotation /],
    ["istio.io/dataplane-mode: ambient", /^warning misplaced-annotation .* make it a label$/],
  ])("with %s", (annotations, finding) => {
    expect(checked([deployment("shop/cart", "app: cart", { annotations })])).toEqual([expect.stringMatching(finding)]);
  });

  test("with sound annotations", () => {
    const annotations = `sidecar.istio.io/proxyCPU: 100m, sidecar.istio.io/proxyMemory: 1Gi, example.com/x: "y",
      traffic.sidecar.istio.io/excludeInboundPorts: "80, 81", proxy.istio.io/config: "concurrency: 2"`;
    expect(checked([deployment("shop/cart", "app: cart", { annotations })])).toEqual([]);
  });

  test("with image: auto needs the injector", () => {
    const auto = deployment("edge/door", "app: door", { spec: "containers: [{ name: istio-proxy, image: auto }]" });
    expect(checked([namespace("edge"), auto])).toEqual([]);
    expect(checked([namespace("edge", "istio-injection: disabled"), auto])).toEqual([
      expect.stringMatching(/^error auto-image /),
    ]);
  });
});

describe("the annotation that suppresses", () => {
  const annotated = (codes, spec = "selector: { matchLabels: { app: none } }") =>
    resource("AuthorizationPolicy", "shop/p", spec, {
      metadata: `annotations: { galley.istio.io/analyze-suppress: "${codes}" }`,
    });

  test.each(["unmatched-selector", "IST0102, IST0127", "*"])("takes %s", (codes) => {
    expect(checked([cart, annotated(codes)])).toEqual([]);
  });

  test("hides no other code, and no invalid resource", () => {
    expect(checked([cart, annotated("missing-host")])).toHaveLength(1);
    expect(checked([cart, annotated("*", "rules: 3")])).toEqual([expect.stringMatching(/^error invalid /)]);
  });

  test("takes effect when it is all that changes", () => {
    const plane = planeWith([cart, annotated("missing-host")]);
    plane.applyText(annotated("*"));
    expect(plane.check()).toEqual([]);
  });
});
