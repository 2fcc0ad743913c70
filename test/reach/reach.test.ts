import { expect, test } from "vitest";
import { RequestError } from "../../core/index.ts";
import { exampleText } from "../cases/support.ts";
import { planeOf, pod, put, service as addressed } from "../support/mesh.ts";
import {
  allow,
  app,
  callersOf,
  deployment,
  gatewayApi,
  grantOf,
  networking,
  offline,
  resource,
  security,
  service,
  STRICT,
} from "./support.ts";

const API = "service/shop/api";
const NO_SIDECAR = { labels: { "sidecar.istio.io/inject": "false" } };

test("a GitOps directory gives its nodes, and a request for each side of a grant", () => {
  const plane = offline(exampleText("payments"));
  const held = plane.derived;
  const reach = plane.reach();
  expect(reach.nodes.map(({ id }) => id)).toEqual([
    "gateway/pay/edge-istio",
    "outside",
    "service/pay/payments",
    "service/pay/web",
    "workload/pay/reports",
  ]);
  expect(callersOf(plane, "service/pay/web")).toMatchObject({ "edge-istio": "allowed mutual", outside: "denied" });
  expect(grantOf(reach, "service/pay/web", "service/pay/payments")).toMatchObject({
    access: "partly",
    encryption: "mutual",
    witnesses: [
      {
        access: "allowed",
        request: { method: "POST", url: "http://payments.pay.svc.cluster.local:80/charge" },
        source: { kind: "AuthorizationPolicy", field: "spec.rules[0]", line: expect.any(Number) },
      },
      { access: "denied" },
    ],
  });
  expect(plane.derived).toBe(held);
});

test("only callers with a proxy have mutual TLS, and STRICT shuts out the others", () => {
  const mesh = [app("shop/api"), deployment("shop/web"), deployment("shop/old", NO_SIDECAR)];
  const inside = { api: "allowed mutual", web: "allowed mutual" };
  expect(callersOf(offline(...mesh), API)).toEqual({ ...inside, old: "allowed none", outside: "allowed none" });
  expect(callersOf(offline(...mesh, STRICT), API)).toEqual({ ...inside, old: "denied", outside: "denied" });
  expect(callersOf(offline(...mesh, deployment("shop/api-old", { app: "api", ...NO_SIDECAR })), API).web).toBe(
    "allowed mixed",
  );
});

test("a service calls as all its workloads do", () => {
  const versions = ["v1", "v2"].map((account) => deployment(`shop/web-${account}`, { app: "web", account }));
  const plane = offline(app("shop/api"), versions, service("shop/web"), allow("shop/api", [["shop/v2"]]));
  const { access, witnesses } = grantOf(plane.reach(), "service/shop/web", API);
  expect([access, ...witnesses.map(({ request }) => request.from)]).toEqual(["partly", "shop/web-v2", "shop/web-v1"]);
});

test("a workload that dials itself by a headless Service speaks for no other", () => {
  const headless = resource("v1", "Service", "shop/api", {
    clusterIP: "None",
    selector: { app: "api" },
    ports: [{ name: "http", port: 80 }],
  });
  const plane = offline(deployment("shop/api"), headless, deployment("shop/web"), allow("shop/api", [["shop/nobody"]]));
  expect(callersOf(plane, API)).toMatchObject({ api: "allowed none", web: "denied" });
});

test("replicas are told apart by a rule about addresses", () => {
  const meshed = { spec: "containers: [{ name: app }, { name: istio-proxy }]" };
  const pods = [
    pod("shop/api-0", "10.0.0.1", "app: api", meshed),
    ...[2, 3].map((it) => pod(`shop/web-${it}`, `10.0.0.${it}`, "app: web")),
  ];
  const policy = security("AuthorizationPolicy", "shop/ip", {
    rules: [{ from: [{ source: { ipBlocks: ["10.0.0.3"] } }] }],
  });
  const plane = planeOf([...pods, addressed("shop/api", "10.96.0.1"), addressed("shop/web", "10.96.0.2"), policy]);
  expect(callersOf(plane, API)).toMatchObject({ web: "partly none", outside: "denied" });
});

test("a rule that needs a token is met with one from its issuer", () => {
  const when = [{ key: "request.auth.claims[role]", values: ["admin"] }];
  const plane = offline(
    app("shop/api"),
    security("RequestAuthentication", "shop/jwt", {
      jwtRules: [{ issuer: "login", audiences: ["shop"], jwksUri: "https://login.test/keys" }],
    }),
    security("AuthorizationPolicy", "shop/admins", { rules: [{ when }] }),
  );
  expect(grantOf(plane.reach(), API, API)).toMatchObject({
    access: "partly",
    witnesses: [{ access: "allowed", request: { claims: { iss: "login", aud: "shop", role: "admin" } } }, {}],
  });
});

test("a gateway reaches only what it routes to, on the paths that its rewrite leads to", () => {
  const rewrite = {
    type: "URLRewrite",
    urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/v2" } },
  };
  const plane = offline(
    app("shop/api"),
    app("shop/db"),
    gatewayApi("Gateway", "shop/edge", {
      gatewayClassName: "istio",
      listeners: [{ name: "http", port: 80, protocol: "HTTP" }],
    }),
    gatewayApi("HTTPRoute", "shop/api", {
      parentRefs: [{ name: "edge" }],
      rules: [{ matches: [{ path: { value: "/api" } }], filters: [rewrite], backendRefs: [{ name: "api", port: 80 }] }],
    }),
    allow("shop/api", [["shop/edge-istio"], { paths: ["/v2/items"] }]),
  );
  expect(grantOf(plane.reach(), "gateway/shop/edge-istio", API)).toMatchObject({
    access: "partly",
    witnesses: [
      { request: { from: "outside", via: "shop/edge-istio", url: expect.stringMatching(/\/api\/items$/) } },
      {},
    ],
  });
  expect(callersOf(plane, "service/shop/db")).not.toHaveProperty("edge-istio");
  const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }];
  put(plane, [security("AuthorizationPolicy", "shop/shut", { targetRefs, action: "DENY", rules: [{}] })]);
  expect(callersOf(plane, API)["edge-istio"]).toBe("denied");
});

test("a waypoint's policies count, and the waypoint is no node", () => {
  const labels = { "istio.io/dataplane-mode": "ambient", "istio.io/use-waypoint": "waypoint" };
  const plane = offline(
    JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } }),
    gatewayApi("Gateway", "shop/waypoint", {
      gatewayClassName: "istio-waypoint",
      listeners: [{ name: "mesh", port: 15008, protocol: "HBONE" }],
    }),
    app("shop/api"),
    deployment("shop/web"),
    security("AuthorizationPolicy", "shop/api", {
      targetRefs: [{ kind: "Service", group: "", name: "api" }],
      rules: [{ from: [{ source: { serviceAccounts: ["shop/web"] } }], to: [{ operation: { methods: ["PUT"] } }] }],
    }),
  );
  expect(callersOf(plane, API)).toEqual({ api: "denied", web: "partly mutual", outside: "allowed none" });
  expect(plane.reach().nodes.map(({ name }) => name)).toEqual(["outside", "api", "web"]);
});

test("a caller's own plugin makes its calls unknown, and nobody else's", () => {
  const plugin = resource("extensions.istio.io/v1alpha1", "WasmPlugin", "shop/web", {
    selector: { matchLabels: { app: "web" } },
    url: "file:///a.wasm",
  });
  const plane = offline(app("shop/api"), deployment("shop/web"), plugin);
  expect(callersOf(plane, API)).toMatchObject({ api: "allowed mutual", web: "unknown" });
});

test("an external host is reached by those whose Sidecar lets them", () => {
  const plane = offline(
    deployment("shop/web"),
    deployment("pay/bank"),
    networking("ServiceEntry", "pay/cards", {
      hosts: ["cards.example"],
      ports: [{ number: 443, name: "tls", protocol: "TLS" }],
      resolution: "DNS",
    }),
    networking("Sidecar", "shop/default", {
      egress: [{ hosts: ["./*"] }],
      outboundTrafficPolicy: { mode: "REGISTRY_ONLY" },
    }),
  );
  expect(callersOf(plane, "external/pay/cards.example")).toEqual({ bank: "allowed none", web: "unreachable" });
});

test("a service with more rules than are tried says so", () => {
  const rules = Array.from({ length: 80 }, (_, at) => [["shop/api"], { paths: [`/${at}`] }]);
  const { services } = offline(app("shop/api"), app("shop/db"), allow("shop/api", ...rules)).reach();
  expect(services.map(({ sampled }) => sampled)).toEqual([true, undefined]);
});

test("the work grows with the services, not with their pairs, and pages add up to the whole", () => {
  const ids = Array.from({ length: 60 }, (_, at) => `team-${at % 6}/app-${at}`);
  const plane = offline(
    STRICT,
    ...ids.map((id) => app(id)),
    ids.map((id, at) => allow(id, [[ids.at(at - 1)]])),
  );
  const explainer = plane.explainer();
  const asked = [];
  const counting = { ...explainer, explain: (request) => (asked.push(request), explainer.explain(request)) };
  const pages = [plane.reach({ requests: 50 }, counting)];
  while (pages.at(-1).next) pages.push(plane.reach({ requests: 50, after: pages.at(-1).next }, counting));
  expect(asked).toHaveLength(3 * ids.length);
  expect(pages.map(({ nodes }) => nodes?.length)).toEqual([61, undefined, undefined, undefined, undefined]);
  expect(pages.flatMap(({ services }) => services)).toEqual(plane.reach().services);

  put(plane, [allow(ids[0], [[ids[1]]])]);
  const { services } = plane.reach({ services: ["service/team-0/app-0", "gone"] }, counting);
  expect(services).toMatchObject([{ grants: [{ access: "denied" }, { callers: ["service/team-1/app-1"] }, {}] }]);
  explainer.close();
});

test.each([null, "all", { services: "a" }, { services: [1] }, { after: 1 }, { requests: 0 }, { requests: "1" }])(
  "%j is no query",
  (query) => expect(() => offline(app("shop/api")).reach(query)).toThrow(RequestError),
);

test("a pod whose own address an entry lists speaks for no other caller", () => {
  const pod = (name, podIP) =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace: "shop" },
      spec: { containers: [{ name: "app" }] },
      status: { podIP, phase: "Running" },
    });
  const entry = networking("ServiceEntry", "shop/old", {
    hosts: ["old.test"],
    addresses: ["10.0.0.1"],
    ports: [{ name: "tcp", number: 80, protocol: "TCP" }],
    resolution: "STATIC",
  });
  const reach = offline(pod("a", "10.0.0.1"), pod("b", "10.0.0.2"), entry).reach();
  const accessOf = (name) => grantOf(reach, `workload/shop/${name}`, "external/shop/old.test").access;
  expect(["a", "b"].map(accessOf)).toEqual(["allowed", "unreachable"]);
});
