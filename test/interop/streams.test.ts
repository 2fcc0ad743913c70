import { describe, expect, onTestFinished, test } from "vitest";
import { meshConfig } from "../support/mesh.ts";
import { captureTraffic } from "./harness/capture.ts";
import { Envoy } from "./harness/envoy.ts";
import { eventually, useMesh } from "./harness/index.ts";
import { LUFF } from "./harness/luff.ts";
import { CLIENTS, outsider, scenario, server } from "./scenarios/cast.ts";

const FAR = "198.51.100.1";
const V2 = "10.244.1.2";

const mesh = useMesh({
  files: ["echo.yaml", "streams.yaml"].map(scenario),
  pods: [CLIENTS[0], server(1), server(2, { sidecar: "sotw" }), server(3)],
  hosts: [outsider("far", FAR)],
});
const client = () => mesh.host(CLIENTS[0].name);

describe("a VirtualService", () => {
  test("shares out connections by weight, for the callers that it names", async () => {
    expect(await client().reach("tcp://10.96.0.10:9000")).toEqual(["v1", "v3"]);
    expect(await mesh.host("v2").reach("tcp://10.96.0.10:9000")).toEqual(["v3"]);
  });

  test.each([
    ["tcp://10.96.0.10:3306", undefined, "v3"],
    ["tcp://198.51.100.200:9100", undefined, "v3"],
    [`tcp://${FAR}:9100`, undefined, "far"],
    ["tls://one.corp.test:443", FAR, "v1"],
    ["tls://two.eu.corp.test:443", FAR, "v3"],
    ["tls://two.corp.test:443", FAR, "far"],
    ["http://echo/lent/on", "10.96.0.10", "v3"],
    ["http://echo/lent/off", "10.96.0.10", "v1"],
    ["http://echo/beyond", "10.96.0.10", "v1"],
  ])("sends %s at %s to %s", async (url, to, outcome) => {
    expect(await client().request(url, { to })).toMatchObject({ outcome });
  });

  test("that delegates lends its settings", async () => {
    expect((await client().request("http://10.96.0.10/lent/on")).seen.headers).toHaveProperty("x-root", "yes");
  });
});

test("a tunnel asks its proxy for the target", async () => {
  const proxy = `require("node:http").createServer().on("connect", ({ url }, socket) =>
    socket.resume().end("HTTP/1.1 200 OK\\r\\n\\r\\n" + JSON.stringify({ host: url }))).listen(3129, "${FAR}")`;
  mesh.host("far").spawn([process.execPath, "-e", proxy]);
  await eventually(async () =>
    expect((await client().request("tcp://10.96.0.50:3129")).outcome).toBe("behind.test:22"),
  );
});

describe("two HTTPRoutes of one Service", () => {
  const request = (path) => client().request(`http://shop${path}`, { to: "10.96.0.51" });

  test.each([
    ["/foo/bar", "/new"],
    ["/foo/bar/", "/new/"],
    ["/foo/bar/baz?a=1", "/new/baz?a=1"],
    ["/foo/barbaz", "/root/foo/barbaz"],
    ["/strip.me", "/"],
    ["/strip.me/a?b=1", "/a?b=1"],
    ["/whole/a?b=1", "/other?b=1"],
  ])("rewrite %s to %s", async (path, seen) => expect((await request(path)).seen.path).toBe(seen));

  test("redirect to the root without doubling its slash", async () => {
    expect((await request("/moved/a?b=1")).headers.location).toBe("http://shop/a?b=1");
  });

  test("answer 500 for an invalid backend's share", async () => {
    expect(await client().reach("http://10.96.0.51/half")).toEqual(["status 500", "v1"]);
  });
});

describe("a Sidecar", () => {
  const named = (host) => ({ headers: { host } });

  test.each([
    [`http://${V2}:6001`, { port: 8081, source: "127.0.0.1" }],
    [`tcp://${V2}:6002`, { port: 8082, source: "127.0.0.6" }],
  ])("delivers %s to its default endpoint", async (url, seen) => {
    expect((await mesh.host("v1").request(url)).seen).toMatchObject({ host: "v2", ...seen });
  });

  test("binds an ingress port that is not captured", async () => {
    expect((await mesh.host("v2").request("http://127.0.0.9:6003")).seen).toMatchObject({ host: "v2", port: 8100 });
  });

  test("delivers to a Unix socket, and listens on one", async () => {
    const { seen } = await mesh.host("v1").request(`http://${V2}:6004`, named("echo:7000"));
    expect(seen).toMatchObject({ host: "v1", port: 7070 });
  });

  test.each([
    ["echo", 8080],
    ["echo.app:80", 8080],
    ["echo:7000", 7070],
  ])("is an HTTP proxy for %s", async (host, port) => {
    const { seen } = await mesh.host("v2").request("http://127.0.0.1:3128", named(host));
    expect(seen).toMatchObject({ host: "v1", port });
  });

  test.each(["http://stranger.test", "tcp://stranger.test:9999"])("sends %s to its egress proxy", async (url) => {
    expect((await mesh.host("v2").request(url, { to: FAR })).seen).toMatchObject({ host: "v3", port: 9090 });
  });
});

test("a dual-stack sidecar routes both of a service's addresses", async () => {
  const host = await mesh.addHost({ name: "both", address: "10.244.2.1" });
  await captureTraffic(host);
  await host.run(["ip", "-6", "route", "add", "fd00:96::/64", "dev", "lo"]);
  const rule = "type nat hook output priority -100; ip6 daddr fd00:96::/64 meta l4proto tcp redirect to 15001";
  await host.run(["nft", `table ip6 capture { chain outbound { ${rule}; }; }`]);
  const flags = ["--proxy", "app/both", "--ip", host.address, "--xds-addr", mesh.luff.xdsAddress];
  const bootstrap = JSON.parse(await host.run([...LUFF, "bootstrap", ...flags]));
  bootstrap.node.metadata.INSTANCE_IPS = `${host.address},fd00:244::1`;
  bootstrap.node.metadata.PROXY_CONFIG = { proxyMetadata: { ISTIO_DUAL_STACK: "true" } };
  await Envoy.start(host, JSON.stringify(bootstrap)).ready();
  for (const to of ["10.96.0.60", "fd00:96::60"]) {
    for (const url of ["http://both.test:8080", "tcp://both.test:8100"]) {
      expect(await host.request(url, { to }), `${url} at ${to}`).toMatchObject({ outcome: "v3" });
    }
  }
});

describe("MeshConfig", () => {
  function configure(text) {
    mesh.luff.write("mesh.yaml", meshConfig(text));
    onTestFinished(() => mesh.luff.remove("mesh.yaml"));
  }
  const expectSeen = (host, url, options, seen) =>
    eventually(async () => expect((await host.request(url, options)).seen).toMatchObject(seen));

  test("makes every sidecar an HTTP proxy", async () => {
    configure("proxyHttpPort: 15002");
    await expectSeen(
      client(),
      "http://127.0.0.1:15002",
      { headers: { host: "echo:7000" } },
      { host: "v1", port: 7070 },
    );
  });

  test("delivers to the loopback address", async () => {
    configure("inboundTrafficPolicy: { mode: LOCALHOST }");
    const spec = { selector: { app: "client" }, clusterIP: "10.96.0.52", ports: [{ name: "http", port: 8080 }] };
    const metadata = { name: "client", namespace: "app" };
    mesh.luff.write("client.json", JSON.stringify({ apiVersion: "v1", kind: "Service", metadata, spec }));
    await expectSeen(mesh.host("v1"), `http://${client().address}:8080`, {}, { source: "127.0.0.1" });
  });

  test.each([80, 9999])("sends a request for an unknown host on port %d to the host that it names", async (port) => {
    configure("outboundTrafficPolicy: { mode: ALLOW_ANY_DYNAMIC_DNS }");
    await expectSeen(client(), `http://${FAR}:${port}`, { to: "10.244.1.1" }, { host: "far", port });
  });
});
