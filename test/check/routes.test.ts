import { describe, expect, test } from "vitest";
import { created } from "../support/mesh.ts";
import { apiGateway, app, checked, deployment, namespace, resource } from "./support.ts";

const CART = "cart.shop.svc.cluster.local";
const cart = app("shop/cart");
const to = (destination) => `route: [{ destination: { ${destination} } }]`;
const routing = (destination, more = "hosts: [cart]", id = "shop/cart") =>
  resource("VirtualService", id, `${more}, http: [{ ${to(destination)} }]`);
const rule = (spec = "", id = "shop/cart") =>
  resource("DestinationRule", id, `host: ${CART}, subsets: [{ name: v1, labels: { version: v1 } }], ${spec}`);
const server = (hosts, more = "") => `{ port: { number: 80, name: http, protocol: HTTP }, hosts: [${hosts}], ${more} }`;
const gateway = (hosts = "shop.test", selector = "istio: ingressgateway") =>
  resource("Gateway", "shop/door", `selector: { ${selector} }, servers: [${server(hosts)}]`);
const AT_DOOR = "hosts: [shop.test], gateways: [door]";
const ROUTE = "VirtualService shop/cart: spec.http[0].route[0].destination";

test("a sound mesh has no findings, though its gateway is installed elsewhere", () => {
  const fromOutside = routing("host: cart, subset: v1", AT_DOOR, "shop/outside");
  expect(checked([cart, rule(), routing("host: cart, subset: v1"), gateway(), fromOutside])).toEqual([]);
});

describe("a route's destination", () => {
  test.each([
    [
      "host: crat",
      `error missing-host ${ROUTE}.host: its traffic fails: there is no Service shop/crat; did you mean "cart"?`,
    ],
    [
      "host: cart.shop",
      `error missing-host ${ROUTE}.host: its traffic fails: a name with a dot is taken as it is written; did you mean "${CART}"?`,
    ],
    [
      "host: till.bank.svc.cluster.local",
      `warning missing-host ${ROUTE}.host: its traffic fails: there is no Service bank/till (unless it is defined elsewhere)`,
    ],
    [
      "host: cart, port: { number: 8080 }",
      `error missing-port ${ROUTE}.port: its traffic fails: ${CART} has no port 8080; name the Service's port, 80`,
    ],
    [
      "host: cart, subset: v2",
      `error missing-subset ${ROUTE}.subset: its traffic fails: no DestinationRule for ${CART} has a subset "v2", only v1`,
    ],
  ])("%s", (destination, finding) => {
    expect(checked([cart, rule(), routing(destination)])).toEqual([finding]);
  });

  test("is surely missing in a running mesh", () => {
    expect(checked([routing("host: api.example.com", "hosts: [api.example.com]")], { offline: false })).toEqual([
      `error missing-host ${ROUTE}.host: its traffic fails: no Service or ServiceEntry has the host api.example.com`,
    ]);
  });

  test("may be what Kubernetes or Istio installs", () => {
    expect(checked([cart, routing("host: istio-egressgateway.istio-system.svc.cluster.local")])).toEqual([]);
  });

  test("with no weight fails nobody", () => {
    const route =
      "{ destination: { host: cart }, weight: 100 }, { destination: { host: cart, subset: v2 }, weight: 0 }";
    const findings = checked([
      cart,
      rule(),
      resource("VirtualService", "shop/cart", `hosts: [cart], http: [{ route: [${route}] }]`),
    ]);
    expect(findings).toEqual([expect.stringMatching(/^warning missing-subset .*route\[1\].* could take no traffic/)]);
  });

  test("needs no port where the one that is dialled will do", () => {
    const wide = app("shop/cart", { ports: "{ name: http, port: 81 }, { name: grpc, port: 82 }" });
    expect(checked([wide, routing("host: cart")])).toEqual([]);
    expect(checked([wide, gateway(), routing("host: cart", AT_DOOR)])).toEqual([
      `error ambiguous-port ${ROUTE}: names no port, and ${CART} has 81, 82, so traffic to port 80 fails`,
    ]);
  });

  test("has a subset that is hidden from the gateway's namespace", () => {
    const door = [gateway("shop.test", "app: door"), deployment("edge/door", "app: door")];
    expect(checked([cart, door, rule('exportTo: ["."]'), routing("host: cart, subset: v1", AT_DOOR)])).toEqual([
      `error missing-subset ${ROUTE}.subset: its traffic fails: callers in edge do not get DestinationRule shop/cart, which has the subset "v1"`,
    ]);
  });

  test("has a subset that only its own namespace gets", () => {
    expect(checked([cart, rule('exportTo: ["."]'), routing("host: cart, subset: v1")])).toEqual([
      expect.stringMatching(/^warning missing-subset .* callers in other namespaces do not get/),
    ]);
    expect(
      checked([cart, rule('exportTo: ["."]'), routing("host: cart, subset: v1", 'hosts: [cart], exportTo: ["."]')]),
    ).toEqual([]);
  });

  test("has a subset with no workloads", () => {
    const empty = resource(
      "DestinationRule",
      "shop/cart",
      "host: cart, subsets: [{ name: v2, labels: { version: v2 } }]",
    );
    expect(checked([cart, empty])).toEqual([expect.stringMatching(/^info empty-subset /)]);
    expect(checked([cart, empty, routing("host: cart, subset: v2")])).toEqual([
      `warning empty-subset DestinationRule shop/cart: spec.subsets[0]: the traffic that VirtualService shop/cart sends here fails: no endpoint of ${CART} has the labels version=v2`,
    ]);
  });

  test("is not reported missing because what defines it is invalid", () => {
    const findings = checked([cart, rule("trafficPolicy: 3"), routing("host: cart, subset: v1")]);
    expect(findings).toEqual([expect.stringMatching(/^error invalid DestinationRule/)]);
  });

  test("in a delegate is reported at the delegate", () => {
    const root = resource("VirtualService", "shop/root", "hosts: [cart], http: [{ delegate: { name: cart } }]");
    expect(checked([cart, root, routing("host: nothing", "hosts: []")])).toEqual([
      expect.stringContaining(`error missing-host ${ROUTE}`),
    ]);
  });
});

describe("a VirtualService", () => {
  test.each([
    ["hosts: [shop.test], gateways: [doro]", /^error missing-gateway .* no Gateway shop\/doro; did you mean "door"\?$/],
    ["hosts: [shop.test], gateways: [edge/gate]", /^warning missing-gateway .* defined elsewhere\)$/],
    ["hosts: [shop.example], gateways: [door]", /^warning unserved-host .* which serves only shop.test$/],
    [
      "hosts: [shop.test, www.shop.test], gateways: [door]",
      /^warning unserved-host .* none of its gateways serves www.shop.test$/,
    ],
  ])("with %s", (spec, finding) => {
    expect(checked([cart, gateway(), routing("host: cart", spec)])).toEqual([expect.stringMatching(finding)]);
  });

  test("that is not exported to its gateway's proxies", () => {
    const door = [gateway("shop.test", "app: door"), deployment("edge/door", "app: door")];
    expect(checked([cart, door, routing("host: cart", `${AT_DOOR}, exportTo: ["."]`)])).toEqual([
      expect.stringMatching(/^warning unused-route .* is not exported to edge/),
    ]);
  });

  test("with HTTP routes for a TCP service", () => {
    expect(checked([app("shop/cart", { ports: "{ name: tcp, port: 80 }" }), routing("host: cart")])).toEqual([
      `warning unused-route VirtualService shop/cart: spec.http[0]: never applies to ${CART}, whose ports are all TCP or TLS`,
    ]);
  });

  test("with a match for a gateway that it is not bound to", () => {
    const stranded = resource(
      "VirtualService",
      "shop/cart",
      `hosts: [cart], http: [{ match: [{ gateways: [door] }], ${to("host: cart")} }]`,
    );
    expect(checked([cart, gateway(), stranded])).toEqual([
      expect.stringMatching(/^warning unused-route .* spec.gateways lacks$/),
    ]);
  });
});

describe("duplicates", () => {
  test("the newer VirtualService of a host is ignored", () => {
    const newer = resource("VirtualService", "shop/a", `hosts: [cart], http: [{ ${to("host: cart")} }]`, created(2025));
    expect(checked([cart, newer, routing("host: cart")])).toEqual([
      `warning ignored-duplicate VirtualService shop/a: spec.hosts: is ignored for ${CART}: sidecars follow only VirtualService shop/cart`,
    ]);
  });

  test("but not where the older leaves it other ports", () => {
    const narrow = resource(
      "VirtualService",
      "shop/a",
      `hosts: [cart], http: [{ match: [{ port: 81 }], ${to("host: cart")} }]`,
    );
    expect(checked([cart, narrow, routing("host: cart")])).toEqual([]);
  });

  test("a second policy or subset for a host is ignored", () => {
    const policy = "trafficPolicy: { loadBalancer: { simple: RANDOM } }";
    expect(checked([cart, rule(policy, "shop/a"), rule(policy, "shop/b")])).toEqual([
      'warning ignored-duplicate DestinationRule shop/b: spec.subsets[0]: is ignored: DestinationRule shop/a gives the subset "v1"',
      `warning ignored-duplicate DestinationRule shop/b: spec.trafficPolicy: is ignored: DestinationRule shop/a gives the policy for ${CART}`,
    ]);
    expect(
      checked([
        cart,
        rule(policy, "shop/a"),
        rule(`${policy}, workloadSelector: { matchLabels: { app: cart } }`, "shop/b"),
      ]),
    ).toEqual([]);
  });

  test("a second PeerAuthentication for a workload is ignored", () => {
    const peer = (name, labels) =>
      resource(
        "PeerAuthentication",
        `shop/${name}`,
        `selector: { matchLabels: { ${labels} } }, mtls: { mode: STRICT }`,
      );
    expect(checked([cart, peer("a", "app: cart"), peer("b", "version: v1")])).toEqual([
      "warning ignored-duplicate PeerAuthentication shop/b: spec.selector: is ignored for Deployment shop/cart: the older PeerAuthentication shop/a selects it too",
    ]);
  });
});

describe("Gateway API", () => {
  const door = (listener = "port: 80, protocol: HTTP") =>
    apiGateway("shop/door", `gatewayClassName: istio, listeners: [{ name: web, ${listener} }]`);
  const route = (backend, parent = "name: door", id = "shop/cart") =>
    resource("HTTPRoute", id, `parentRefs: [{ ${parent} }], rules: [{ backendRefs: [{ ${backend} }] }]`);

  test("a gateway and a waypoint need no Deployment among the manifests", () => {
    const waypoint = apiGateway(
      "shop/way",
      "gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }]",
    );
    const ambient = app("shop/cart", {
      labels: "istio.io/dataplane-mode: ambient",
      metadata: "labels: { istio.io/use-waypoint: way }",
    });
    const policy = resource(
      "AuthorizationPolicy",
      "shop/cart",
      'targetRefs: [{ group: "", kind: Service, name: cart }], rules: [{}]',
    );
    expect(checked([ambient, waypoint, policy, door(), route("name: cart, port: 80")])).toEqual([]);
  });

  test.each([
    [
      "name: crat, port: 80",
      "name: door",
      /^error missing-host HTTPRoute shop\/cart: spec.rules\[0\].backendRefs\[0\]: .* did you mean "cart"/,
    ],
    ["name: cart, port: 81", "name: door", /^error missing-port .* has no port 81, only 80$/],
    ["name: cart, port: 80", "name: gate", /^error missing-gateway .*parentRefs\[0\]/],
    ["name: cart, port: 80", "name: gate, namespace: edge", /^warning missing-gateway /],
    ["name: cart, port: 80", 'group: "", kind: Service, name: crat', /^error missing-host .*parentRefs\[0\]/],
    ["name: cart, port: 80", "name: door, sectionName: other", /^warning status .*\(NoMatchingParent\)$/],
  ])("a route to %s under %s", (backend, parent, finding) => {
    expect(checked([cart, door(), route(backend, parent)])).toEqual([expect.stringMatching(finding)]);
  });

  test.each([
    ["nginx", /^info .* elsewhere\)$/],
    ["istio-east-west", /^warning unsupported .* has no effect$/],
  ])("only a class that is unknown may be defined elsewhere: %s", (name, finding) => {
    expect(checked([door().replace("istio,", `${name},`)])).toEqual([expect.stringMatching(finding)]);
  });

  test("a backend in another namespace needs a grant, which is kept with it", () => {
    const manifests = [door(), route("name: till, namespace: bank, port: 80")];
    expect(checked(manifests)).toEqual([expect.stringMatching(/^warning status .*RefNotPermitted.* elsewhere\)$/)]);
    expect(checked([...manifests, app("bank/till")])).toEqual([
      expect.stringMatching(/^error status .*\(RefNotPermitted\)$/),
    ]);
  });

  test("a listener that goes by a namespace's labels may admit one that is not among the manifests", () => {
    const choosy = door(
      "port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: Selector, selector: { matchLabels: { a: b } } } }",
    );
    const manifests = [cart, choosy, route("name: cart, port: 80")];
    expect(checked(manifests)).toEqual([expect.stringMatching(/^info status /)]);
    expect(checked([...manifests, namespace("shop")])).toEqual([expect.stringMatching(/^warning status /)]);
  });

  test("of two routes with one match, the second is shadowed", () => {
    expect(
      checked([cart, door(), route("name: cart, port: 80"), route("name: cart, port: 80", "name: door", "shop/later")]),
    ).toEqual([
      "warning shadowed-route HTTPRoute shop/later: spec.rules[0]: never applies at Gateway.gateway.networking.k8s.io shop/door spec.listeners[0]: HTTPRoute shop/cart spec.rules[0] takes all its traffic first, such as GET http://example.com/",
    ]);
  });

  test("a certificate's Secret is seldom among manifests, and must be in a cluster", () => {
    const secure = door("port: 443, protocol: HTTPS, tls: { certificateRefs: [{ name: cert }] }");
    expect(checked([secure])).toEqual([
      expect.stringMatching(/^info missing-secret .* Secret shop\/cert does not exist/),
    ]);
    expect(checked([secure], { offline: false })).toContainEqual(expect.stringMatching(/^error missing-secret /));
  });
});

test("a Sidecar's import that names nothing", () => {
  const sidecar = resource(
    "Sidecar",
    "shop/default",
    `egress: [{ hosts: ["./${CART}", "bank/${CART}", "./cart.shop", "istio-system/*"] }]`,
  );
  expect(checked([cart, sidecar])).toEqual([
    `warning missing-host Sidecar shop/default: spec.egress[0].hosts[1]: imports nothing: ${CART} is defined in shop, not bank`,
    `warning missing-host Sidecar shop/default: spec.egress[0].hosts[2]: imports nothing: a name with a dot is taken as it is written; did you mean "${CART}"?`,
  ]);
});
