import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, type Mesh, PILOT_AGENT, PILOT_AGENT_TEMPLATE, useMesh } from "./harness/index.ts";
import type { Program } from "./harness/program.ts";
import { CLIENTS, scenario, server } from "./scenarios/cast.ts";
import { headerModule } from "./scenarios/wasm-module.ts";

const COLLECTOR = { name: "collector", address: "192.0.2.9" };
const CLIENT = CLIENTS[0].name;
const FILES = ["echo.yaml", "telemetry.yaml"].map(scenario);

const GROUPS = { Telemetry: "telemetry.istio.io/v1" };

function put(mesh: Mesh, kind, spec) {
  const apiVersion = GROUPS[kind] ?? "extensions.istio.io/v1alpha1";
  mesh.luff.write(
    "case.json",
    JSON.stringify({ apiVersion, kind, metadata: { name: "case", namespace: "app" }, spec }),
  );
}

const call = (mesh: Mesh, path = "/", headers = {}, from = CLIENT) =>
  mesh.host(from).request(`http://echo${path}`, { to: "10.96.0.10", headers });

const startCollector = (mesh: Mesh) => mesh.host("collector").spawn([process.execPath, scenario("collector.ts")]);

describe("with upstream Envoy", () => {
  const mesh = useMesh({ files: FILES, pods: [CLIENTS[0], server(1, { sidecar: "sotw" })], hosts: [COLLECTOR] });
  let collector: Program;
  beforeAll(() => void (collector = startCollector(mesh)));

  const collected = (path) =>
    collector.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((piece) => piece.path.endsWith(path));

  /** Envoy sends spans in fives, so this keeps calling until the collector has one. */
  const expectCollected = (path, ...texts) =>
    eventually(async () => {
      await call(mesh, "/", { "x-plan": "golden" });
      const bodies = collected(path).map(({ body }) => body);
      for (const text of texts) expect(bodies.join("")).toContain(text);
    });

  async function logOf(name) {
    await mesh.envoy(name).admin("/reopen_logs", "POST");
    return readFileSync(join(mesh.host(name).folder, "access.log"), "utf8")
      .split("\n")
      .slice(0, -1);
  }

  test("ProxyConfig names the server", async () => {
    expect((await call(mesh)).headers?.server).toBe("shop");
  });

  test("each side logs in its own format, and only what its filter passes", async () => {
    put(mesh, "Telemetry", {
      accessLogging: [
        { providers: [{ name: "text" }], match: { mode: "CLIENT" }, filter: { expression: "response.code >= 400" } },
        { providers: [{ name: "json" }], match: { mode: "SERVER" } },
      ],
    });
    await eventually(async () => {
      await call(mesh, "/fine");
      await call(mesh, "/lost?token=1", { "x-echo-status": "404" });
      expect(new Set(await logOf(CLIENT))).toEqual(new Set(["/lost 404 4"]));
      expect((await logOf("v1")).map((line) => JSON.parse(line))).toContainEqual({
        request: { path: "/fine" },
        code: 200,
      });
    });
  });

  test("logs reach a collector that the Sidecar and exportTo hide", async () => {
    put(mesh, "Telemetry", {
      accessLogging: [{ providers: ["als", "tcp-als", "otel-als"].map((name) => ({ name })) }],
    });
    await expectCollected("/StreamAccessLogs", "http_envoy_accesslog", "golden", "connections");
    await expectCollected("LogsService/Export", "plan is golden");
  });

  const trace = (name) =>
    put(mesh, "Telemetry", {
      tracing: [
        {
          providers: [{ name }],
          randomSamplingPercentage: 100,
          customTags: { plan: { header: { name: "x-plan" } }, how: { formatter: { value: "by %REQ(:METHOD)%" } } },
        },
      ],
    });

  test("Zipkin gets both sides' spans of one trace, with their tags", async () => {
    trace("zipkin");
    await eventually(async () => {
      await call(mesh, "/", { "x-plan": "golden" });
      const spans = collected("/api/v2/spans").flatMap(({ body }) => JSON.parse(body));
      const pairs = spans.flatMap((child) => spans.filter(({ id }) => id === child.parentId).map((it) => [it, child]));
      const tags = { plan: "golden", how: "by GET", "istio.namespace": "app" };
      expect(pairs[0]).toMatchObject([
        { kind: "CLIENT", tags },
        { kind: "SERVER", tags },
      ]);
    });
    expect(collected("/api/v2/spans")[0].key).toBe("secret");
  });

  test.each([
    ["otel-grpc", "TraceService/Export"],
    ["otel-http", "/v1/traces"],
    ["skywalking", "/collect"],
    ["datadog", "/v0.4/traces"],
  ])("%s gets spans", async (name, path) => {
    trace(name);
    await expectCollected(path, "golden", `${CLIENT}.app`);
  });

  const expectReply = (expected) => eventually(async () => expect(await call(mesh)).toMatchObject(expected));

  test("a Lua extension changes the responses of the side that it matches", async () => {
    const inlineCode = `function envoy_on_response(handle)
      handle:headers():add("x-lua", "ran")
    end`;
    put(mesh, "TrafficExtension", { match: [{ mode: "SERVER", ports: [{ number: 8080 }] }], lua: { inlineCode } });
    await expectReply({ status: 200, headers: { "x-lua": "ran" } });
  });

  test("a Wasm module runs, is replaced without a new listener, and goes", async () => {
    const load = async (value) => {
      const file = join(mesh.host("collector").folder, `${value}.wasm`);
      writeFileSync(file, headerModule("x-wasm", value));
      put(mesh, "WasmPlugin", { url: `file://${file}`, pluginConfig: { a: 1 } });
      await expectReply({ status: 200, headers: { "x-wasm": `${value}, ${value}` } });
    };
    const changes = () => mesh.envoy(CLIENT).total("^listener_manager.listener_modified$");
    await load("one");
    const before = await changes();
    await load("two");
    expect(await changes()).toBe(before);

    const traffic = await mesh.host(CLIENT).steady("http://echo/", { to: "10.96.0.10" });
    put(mesh, "Telemetry", {});
    await eventually(async () => expect((await call(mesh)).headers).not.toHaveProperty("x-wasm"));
    await traffic.more(20);
    expect(await traffic.stop()).toEqual(["v1"]);
  });

  test("with nothing to download a module, it fails as its strategy says", async () => {
    const url = `http://${COLLECTOR.address}:9411/module.wasm`;
    put(mesh, "WasmPlugin", { url });
    await expectReply({ status: 403 });
    put(mesh, "WasmPlugin", { url, failStrategy: "FAIL_OPEN" });
    await expectReply({ status: 200 });
    put(mesh, "WasmPlugin", { url, type: "NETWORK" });
    await expectReply({ outcome: "closed" });
  });
});

describe.skipIf(!PILOT_AGENT || !PILOT_AGENT_TEMPLATE)(
  "with pilot-agent (needs PILOT_AGENT_BIN and PILOT_AGENT_TEMPLATE)",
  () => {
    const pods = [{ ...CLIENTS[0], agent: "pilot-agent" } as const, server(1)];
    const mesh = useMesh({ files: FILES, pods, hosts: [COLLECTOR] });
    beforeAll(() => void startCollector(mesh));

    test("a module is downloaded and runs", async () => {
      const url = `http://${COLLECTOR.address}:9411/module.wasm`;
      await eventually(async () => expect((await mesh.host("collector").request(url)).status).toBe(200));
      put(mesh, "WasmPlugin", { url });
      await eventually(async () => expect((await call(mesh)).headers?.["x-wasm"]).toBe("downloaded"));
    });
  },
);
