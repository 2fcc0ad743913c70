import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { folder, FREE_PORTS, luff, serve } from "../support/cli.ts";
import { Call, dial, follow } from "./client.ts";
import { MANY, manyServices, misspelt, POD, service } from "./manifests.ts";

test("it answers /ready and /version, and writes only JSON logs", async () => {
  const server = await serve(["-f", folder({ "pod.yaml": POD })]);
  const ready = await fetch(`http://${server.http}/ready`);
  expect([ready.status, ready.headers.get("keep-alive")]).toEqual([200, "timeout=120"]);
  expect(await (await fetch(`http://${server.monitoring}/version`)).text()).toBe(`${manifest.version}\n`);
  expect(await server.stop()).toBe(0);
  expect(server.stdout).toBe("");
  const lines = server.stderr.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).msg)).toEqual(["loaded", "serving", "stopping"]);
});

test("an empty address turns a listener off, and no log level hides the ports", async () => {
  const flags = ["--http-addr", "", "--monitoring-addr=", "--log-level", "error"];
  const server = await serve(["-f", "-", ...flags], { stdin: POD });
  expect(server).toMatchObject({ http: undefined, monitoring: undefined });
  await follow(server).holds([]);
  expect(server.logged().map(({ msg }) => msg)).toEqual(["serving"]);
});

test("a port in use is named", async () => {
  const root = folder({ "pod.yaml": POD });
  const { http, stateDir } = await serve(["-f", root]);
  const { code, stderr } = await luff([
    "serve",
    "-f",
    root,
    ...FREE_PORTS,
    "--http-addr",
    http,
    "--state-dir",
    stateDir,
    "--log-level=warn",
  ]);
  expect(stderr).toBe(`error: cannot listen for HTTP on ${http}: address already in use\n`);
  expect(code).toBe(1);
});

test("invalid input at start lists every error, and exits 1", async () => {
  const cwd = folder({ "mesh/a.yaml": misspelt("a"), "mesh/b.yaml": "kind: [unclosed", "mesh/c.yaml": misspelt("c") });
  const { code, stderr } = await luff(["serve", "-f", "mesh", "-f", "absent.yaml", ...FREE_PORTS], { cwd });
  expect(stderr.trimEnd().split("\n").toSorted()).toEqual([
    "absent.yaml: cannot be read: no such file or directory",
    expect.stringMatching(/^mesh\/a\.yaml:6: DestinationRule shop\/a: spec\.subsetz: .*subsets/),
    expect.stringMatching(/^mesh\/b\.yaml:\d+: /),
    expect.stringMatching(/^mesh\/c\.yaml:6: DestinationRule shop\/c: /),
  ]);
  expect(code).toBe(1);
});

test.for(["SIGTERM", "SIGINT"] as const)("%s ends streams with GOAWAY and UNAVAILABLE", async (signal) => {
  const server = await serve(["-f", "-"], { stdin: POD + service("cart") });
  const session = dial(server.grpc);
  const call = new Call(session).subscribe();
  await call.holds(["cart"]);
  const goaway = once(session, "goaway");
  expect(await server.stop(signal)).toBe(0);
  expect((await goaway)[0]).toBe(0);
  expect(await call.ended).toMatchObject({ "grpc-status": "14", "grpc-message": "the server is shutting down" });
});

test("shutdown turns /ready to 503, finishes a response under way, and does not wait for stuck clients", async () => {
  const server = await serve(["-f", "-"], { stdin: POD + manyServices() });
  await new Call(dial(server.grpc)).stall();
  const slow = await new Call(dial(server.grpc)).stall();
  for (const address of [server.grpc, server.http]) {
    const [host, port] = address.split(":");
    const mute = connect({ host, port: Number(port), allowHalfOpen: true }).on("error", () => {});
    onTestFinished(() => void mute.destroy());
    await once(mute, "connect");
  }

  const exited = server.stop();
  await server.logs("stopping");
  expect((await fetch(`http://${server.http}/ready`)).status).toBe(503);
  slow.stream.resume();
  expect(await slow.ended).toMatchObject({ "grpc-status": "14" });
  expect(slow.history).toEqual([MANY.toSorted()]);
  expect(await exited).toBe(0);
});

test("without the TLS port, no state is made", async () => {
  const server = await serve(["-f", "-", "--secure-grpc-addr", ""], { stdin: POD });
  expect([server.secureGrpc, readdirSync(server.stateDir)]).toEqual([undefined, []]);
});
