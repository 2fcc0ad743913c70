import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { type PodSpec, useMesh, ZTUNNEL_KIND } from "./harness/index.ts";
import { ambient } from "./scenarios/ambient.ts";
import { scenario, server } from "./scenarios/cast.ts";
import {
  ALICE,
  BOB,
  ECHO,
  expectSoon,
  peerAuthentication,
  resource,
  spiffeId,
  table,
  V1,
} from "./scenarios/identity.ts";

const TUNNELLED: PodSpec = {
  ...V1,
  labels: { ...V1.labels, "networking.istio.io/tunnel": "http" },
  bootstrapFlags: ["--metadata", "ENABLE_HBONE=true"],
};
const CAPTURED = ambient(server(2, { labels: { app: "captured" }, serviceAccount: "captured" }), ZTUNNEL_KIND);
const proxy = (n: number, name: string, rest: Partial<PodSpec>) =>
  server(n, { name, serviceAccount: name, ports: [], sidecar: "delta", agent: "luff", ...rest });
const EDGE = proxy(3, "edge", { labels: { istio: "ingressgateway" }, gateway: true });
const WAYPOINT = proxy(4, "waypoint", {
  labels: {
    "gateway.networking.k8s.io/gateway-name": "waypoint",
    "gateway.istio.io/managed": "istio.io-mesh-controller",
  },
  waypoint: true,
});

const mesh = useMesh({
  files: [scenario("echo.yaml"), scenario("hbone.yaml")],
  pods: [ALICE, BOB, TUNNELLED, CAPTURED, EDGE, WAYPOINT],
});

const apply = (...resources: object[]) =>
  mesh.luff.write("policies.yaml", resources.map((it) => JSON.stringify(it)).join("\n---\n"));

const deny = (target: object, ...rules: object[]) =>
  resource("AuthorizationPolicy", "app/deny", { ...target, action: "DENY", rules });

const principal = (pod: PodSpec) => ({ principals: [spiffeId(pod).slice("spiffe://".length)] });

const PORTS = {
  http: "http://HOST",
  http2: "h2c://HOST:81",
  tcp: "tcp://HOST:9000",
  "server first": "tcp://HOST:3306",
  "sniffed http": "http://HOST:7000",
  "sniffed tcp": "tcp://HOST:7000",
};
const VIPS = { echo: "10.96.0.10", captured: "10.96.0.20" };

const everyPort = (outcome: string) => Object.fromEntries(Object.keys(PORTS).map((port) => [port, outcome]));

async function call(from: PodSpec, service: keyof typeof VIPS, url: string): Promise<string> {
  const { outcome } = await mesh.host(from.name).request(url.replace("HOST", `${service}.app`), { to: VIPS[service] });
  return outcome;
}

/** Its outcome, if `proxy` opened or ended a tunnel for it. */
async function counted(pod: PodSpec, cluster: string, request: () => Promise<string>): Promise<string> {
  const tunnels = () => mesh.envoy(pod.name).clusterStat(cluster, "upstream_cx_total");
  const before = await tunnels();
  const outcome = await request();
  return (await tunnels()) > before ? outcome : `${outcome}, with no new tunnel`;
}

describe(`to a pod with a ${ZTUNNEL_KIND} ztunnel`, () => {
  const viaEdge = async (path = "") =>
    (await mesh.host("edge").request(`http://shop.test:8000/${path}`, { to: EDGE.address })).outcome;

  test("under STRICT, sidecars reach every kind of port, and a gateway gets in", async () => {
    apply(peerAuthentication("app/default", "STRICT"));
    await expectSoon(async () => (await mesh.host("edge").request(`http://${CAPTURED.address}:8080`)).seen, undefined);
    for (const from of [ALICE, BOB]) {
      await expectSoon(() => table(PORTS, (url) => call(from, "captured", url)), everyPort("v2"));
    }
    expect(await viaEdge()).toBe("v2");
  });

  test("the ztunnel denies a sidecar and the gateway by their principals", async () => {
    // A new policy with a selector would spare the connection that the gateway has open.
    apply(deny({}, { from: [{ source: principal(ALICE) }, { source: principal(EDGE) }] }));
    const reached = async (from: PodSpec) => (await call(from, "captured", PORTS.tcp)) === "v2";
    await expectSoon(
      async () => [await reached(ALICE), await reached(BOB), await viaEdge()],
      [false, true, "status 503"],
    );
  });

  test("only a gateway goes through a waypoint, and only when the service asks", async () => {
    const label = (labels: object) =>
      mesh.luff.write(
        "hbone.yaml",
        readFileSync(scenario("hbone.yaml"), "utf8").replace(
          "name: captured,",
          `$& labels: ${JSON.stringify(labels)},`,
        ),
      );
    const targetRefs = [{ kind: "Service", group: "", name: "captured" }];
    apply(
      deny(
        { targetRefs },
        {
          from: [{ source: principal(EDGE) }, { source: principal(ALICE) }],
          to: [{ operation: { paths: ["/admin"] } }],
        },
      ),
    );
    const outcomes = async () => [
      await viaEdge(),
      await viaEdge("admin"),
      await call(ALICE, "captured", "http://HOST/admin"),
    ];
    label({ "istio.io/use-waypoint": "waypoint", "istio.io/ingress-use-waypoint": "true" });
    await expectSoon(outcomes, ["v2", "status 403", "v2"]);
    label({ "istio.io/use-waypoint": "waypoint" });
    await expectSoon(outcomes, ["v2", "v2", "v2"]);
  });
});

describe("a sidecar that ends HBONE", () => {
  /** Without the label that offers the mesh's mutual TLS, other sidecars tunnel to it too. */
  const offer = (path: "a tunnel" | "mutual TLS") =>
    mesh.writePod(path === "a tunnel" ? { ...TUNNELLED, agent: undefined } : TUNNELLED);
  const tunnelled = (from: PodSpec, url: string) => counted(TUNNELLED, "main_internal", () => call(from, "echo", url));

  test.for([ALICE, CAPTURED])("takes every kind of port from $name", async (from) => {
    apply(peerAuthentication("app/default", "STRICT"));
    offer("a tunnel");
    await expectSoon(() => tunnelled(from, PORTS.tcp), "v1");
    expect(await table(PORTS, (url) => call(from, "echo", url))).toEqual(everyPort("v1"));
  });

  const RULES = {
    principal: principal(ALICE),
    "not-principal": { notPrincipals: principal(ALICE).principals },
    namespace: { namespaces: ["other"] },
    account: { serviceAccounts: ["other/bob"] },
    address: { ipBlocks: [ALICE.address] },
    "not-address": { notIpBlocks: [ALICE.address] },
    "remote-address": { remoteIpBlocks: [BOB.address] },
  };

  test.for(["mutual TLS", "a tunnel"] as const)("gives the same verdicts to callers that come by %s", async (path) => {
    const rules = Object.entries(RULES).map(([name, source]) => ({
      from: [{ source }],
      to: [{ operation: { ports: ["8080"], paths: [`/${name}`] } }],
    }));
    const ofTcp = (source: object, port: string) => ({ from: [{ source }], to: [{ operation: { ports: [port] } }] });
    apply(deny(ECHO, ...rules, ofTcp(RULES.principal, "9090"), ofTcp({ ipBlocks: [BOB.address] }, "7070")));
    offer(path);
    await expectSoon(() => tunnelled(BOB, PORTS.tcp), path === "a tunnel" ? "v1" : "v1, with no new tunnel");
    const urls = {
      ...Object.fromEntries(Object.keys(RULES).map((name) => [name, `http://HOST/${name}`])),
      "tcp principal": PORTS.tcp,
      "tcp address": PORTS["sniffed tcp"],
    };
    async function denied(url: string) {
      const callers = [ALICE, BOB];
      const outcomes = await Promise.all(callers.map((from) => call(from, "echo", url)));
      return callers.filter((_, at) => outcomes[at] !== "v1").map(({ name }) => name);
    }
    await expectSoon(() => table(urls, denied), {
      principal: ["alice"],
      "not-principal": ["bob"],
      namespace: ["bob"],
      account: ["bob"],
      address: ["alice"],
      "not-address": ["bob"],
      "remote-address": ["bob"],
      "tcp principal": ["alice"],
      "tcp address": ["bob"],
    });
  });

  test("takes a caller's address from its connection, whatever the tunnel's headers say", async () => {
    apply(
      deny(ECHO, { from: [{ source: RULES.address }] }, { from: [{ source: { remoteIpBlocks: [ALICE.address] } }] }),
    );
    const claiming = async ({ name }: PodSpec, { address }: PodSpec) => {
      const headers = JSON.stringify({ "x-forwarded-for": address, forwarded: `for=${address}` });
      const client = [
        process.execPath,
        scenario("tunnel-client.ts"),
        mesh.agent(name).dir,
        V1.address,
        "8080",
        headers,
      ];
      return (await mesh.host(name).run(client)).trim();
    };
    await expectSoon(() => claiming(ALICE, ALICE), "HTTP/1.1 403 Forbidden");
    expect([await claiming(ALICE, BOB), await claiming(BOB, ALICE)]).toEqual([
      "HTTP/1.1 403 Forbidden",
      "HTTP/1.1 200 OK",
    ]);
  });

  test("knows a ztunnel's caller by its principal", async () => {
    apply(deny(ECHO, { from: [{ source: principal(CAPTURED) }], to: [{ operation: { paths: ["/admin"] } }] }));
    const outcomes = async () => [
      await call(CAPTURED, "echo", "http://HOST/admin"),
      await call(CAPTURED, "echo", PORTS.http),
    ];
    await expectSoon(outcomes, ["status 403", "v1"]);
  });
});
