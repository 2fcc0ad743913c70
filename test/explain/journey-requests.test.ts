import * as fc from "fast-check";
import { expect, test } from "vitest";
import { RequestError, VERDICTS } from "../../core/index.ts";
import { openAds } from "../support/ads.ts";
import { pod, put, service } from "../support/mesh.ts";
import { fates, meshOf, resource, routes, SHOP, shopWith, strict, SUBSETS, to } from "./journey-support.ts";

const ask = shopWith();

test.each([
  [{ from: "web" }, '"web" is not NAMESPACE/NAME'],
  [{ from: "shop/cart" }, /no workload shop\/cart; the nearest names are shop\/cart-v1, shop\/cart-v2/],
  [{ from: 1 }, "from must be text"],
  [{ url: "ftp://cart" }, /scheme "ftp" is not one of http,/],
  [{ url: "http://" }, /no valid host/],
  [{ url: "http://ann@cart" }, /cannot have a user or password/],
  [{ url: "http://cart:65536" }, /no valid port/],
  [{ url: "http://cart:8o" }, /no valid port/],
  [{ url: "tcp://cart" }, "tcp:// needs a port"],
  [{ url: "tcp://cart:9000", method: "GET" }, /a connection has no method/],
  [{ url: `http://cart/${"a".repeat(70_000)}` }, /at most 61440 bytes/],
  [{ method: "GET /" }, /not an HTTP method/],
  [{ headers: { "a b": "c" } }, /not the name of a header/],
  [{ headers: { a: "b\r\nc: d" } }, /one line of text/],
  [{ headers: { a: Array(101).fill("b") } }, /at most 100 headers/],
  [{ headers: { host: ["a", "b"] } }, /one Host header/],
  [{ claims: [] }, /must be a JSON object/],
  [{ address: "10.1" }, /not an IP address/],
  [{ via: "shop/web" }, /only a client from outside/],
  [{ from: "outside", via: "shop/web" }, "shop/web is not a gateway"],
  [{ serviceAccount: "a/b" }, /not the name of a service account/],
])("request %# is refused with its cause", (request, message) => {
  expect(() => ask("http://cart", request)).toThrow(RequestError);
  expect(() => ask("http://cart", request)).toThrow(message);
});

test.each([
  [" HTTP://cart:80/a#b\n", "/a"],
  ["cart?q", "/?q"],
  ["http://cart/naïve path", "/na%C3%AFve%20path"],
])("%j is sent as %s", (url, path) => {
  expect(ask(url).destinations).toMatchObject([{ verdict: "allowed", path }]);
});

test("any JSON gives an explanation whose weights add up, or a RequestError", async () => {
  const explainer = shopWith(SUBSETS, routes(`{ match: [{ uri: { regex: "/a.*" } }], ${to("v1")} }`)).plane.explainer();
  const mostly = (...usual) =>
    fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: fc.jsonValue() });
  const url = fc
    .tuple(
      fc.constantFrom("http://", "https://", "grpc://", ""),
      fc.constantFrom("cart", "cart:9000", "[::1]", "[fd00::1]:80", "localhost", "10.0.0.1", "a.test", "__proto__"),
      fc.string({ unit: "binary", maxLength: 6 }),
    )
    .map(([scheme, host, path]) => `${scheme}${host}/${path}`);
  const request = fc.record(
    {
      from: mostly("shop/web", "shop/legacy", "outside"),
      url,
      method: mostly("GET", "OPTIONS"),
      headers: mostly({ host: "" }, { host: "[" }, JSON.parse('{"__proto__":"a"}')),
      claims: mostly({ iss: "a" }),
      sourceAddress: mostly("::1", "10.0.0.1"),
    },
    { requiredKeys: ["from", "url"] },
  );
  let explained = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.oneof({ weight: 9, arbitrary: request }, { weight: 1, arbitrary: fc.jsonValue() }),
      async (value) => {
        let answer;
        try {
          answer = explainer.explain(JSON.parse(JSON.stringify(value)));
        } catch (error) {
          return error instanceof RequestError;
        }
        explained++;
        const total = answer.destinations.reduce((sum, { weight }) => sum + weight, 0);
        return (
          VERDICTS.includes(answer.verdict) && Math.abs(total - 100) < 0.01 && answer.steps.at(-1).verdict !== undefined
        );
      },
    ),
    { seed: 8, numRuns: 500 },
  );
  expect(explained).toBeGreaterThan(200);
});

test("a client that is not among the inputs has the account that it is given", () => {
  const policy = resource(
    "AuthorizationPolicy",
    "shop/bank",
    "rules: [{ from: [{ source: { serviceAccounts: [bank/till] } }] }]",
  );
  const verdictAs = (serviceAccount) =>
    shopWith(policy)("http://cart.shop", { from: "bank/any", serviceAccount }).verdict;
  expect([verdictAs("till"), verdictAs("other")]).toEqual(["allowed", "denied"]);
});

test("on a cluster, a Deployment's name stands for a ready pod", () => {
  const replica = (name, ip, ready) =>
    pod(`shop/${name}`, ip, "service.istio.io/workload-name: web, security.istio.io/tlsMode: istio", { ready });
  const own = meshOf(
    [replica("web-a", "10.1.0.1", false), replica("web-b", "10.1.0.2", true), service("shop/cart", "10.96.0.1")],
    { offline: false },
  );
  expect(own("http://cart").steps[0].at).toBe("shop/web-b");
});

test("a connected proxy is explained as it is served, and not as Istio would inject it", () => {
  const meshed = "security.istio.io/tlsMode: istio";
  const pods = [pod("shop/web", "10.0.0.1", meshed), pod("shop/cart", "10.0.0.2", `app: cart, ${meshed}`)];
  const { plane } = meshOf([...pods, service("shop/cart", "10.96.0.1"), strict()], { offline: false });
  const explainer = plane.explainer();
  const fate = () => fates(explainer.explain({ from: "shop/web", url: "http://cart" }));
  expect(fate()).toEqual(["100% allowed"]);
  // With no agent, it has no certificate.
  const ads = openAds(plane, "delta");
  ads.ask("clusters");
  expect(fate()).toEqual(["100% denied 503"]);
  ads.stream.close();
  expect(fate()).toEqual(["100% allowed"]);
});

test("an explainer follows changes, encodes nothing twice, and lets go of all when it is closed", () => {
  const { plane } = shopWith();
  const explainer = plane.explainer();
  const request = { from: "shop/web", url: "http://cart" };
  const states = [
    [],
    [SUBSETS, routes(`{ ${to("v2")} }`)],
    [routes(`{ ${to("v2")} }`)],
    [strict(), resource("AuthorizationPolicy", "shop/none", " ")],
    [],
  ];
  const seen = states.map((manifests) => {
    put(plane, [...SHOP, ...manifests], { prune: true });
    const answer = explainer.explain(request);
    const { encoded } = plane;
    expect(explainer.explain(request)).toEqual(answer);
    expect(plane.encoded).toEqual(encoded);
    return fates(answer)[0];
  });
  expect(seen).toEqual([
    "100% allowed",
    "v2 100% allowed",
    "v2 100% unreachable 503",
    "100% denied 403",
    "100% allowed",
  ]);
  explainer.close();
  expect(plane.derived).toBe(0);
});
