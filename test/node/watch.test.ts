import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { folder, metric, serve, until, writeFiles } from "../support/cli.ts";
import { follow } from "./client.ts";
import { misspelt, service } from "./manifests.ts";

const REFUSED = "reload refused; the last good configuration stays in service";

/** Several times the settling of file events, so that the server does see the state in between. */
const pause = () => sleep(200);

async function watching(path: string, services: string[], ...flags: string[]) {
  const server = await serve(["-f", path, ...flags]);
  const sidecar = follow(server);
  await sidecar.holds(services);
  return { server, sidecar };
}

function relink(path: string, target: string) {
  symlinkSync(target, `${path}_tmp`);
  renameSync(`${path}_tmp`, path);
}

test("a named file is followed through writes and repeated atomic renames", async () => {
  const root = folder({ mesh: service("a") });
  const file = join(root, "mesh");
  const { sidecar } = await watching(file, ["a"]);
  for (const name of ["b", "c"]) {
    writeFileSync(`${file}.tmp`, service(name));
    renameSync(`${file}.tmp`, file);
    await sidecar.holds([name]);
  }
  writeFileSync(file, service("d"));
  await sidecar.holds(["d"]);
  expect(sidecar.history).toEqual([["a"], ["b"], ["c"], ["d"]]);
});

test("subdirectories come, change and go", async () => {
  const root = folder({ "a.yaml": service("a") });
  const { sidecar } = await watching(root, ["a"]);
  writeFiles(root, { "team/deep/b.yml": service("b") });
  await sidecar.holds(["a", "b"]);
  writeFiles(root, { "team/deep/b.yml": service("c") });
  await sidecar.holds(["a", "c"]);
  rmSync(join(root, "team"), { recursive: true });
  await sidecar.holds(["a"]);
  expect(sidecar.history).toHaveLength(4);
});

test("a ConfigMap volume changes in one step, though its links are made afterwards", async () => {
  const root = folder({ "..v1/one.yaml": service("a") + service("b") });
  symlinkSync("..v1", join(root, "..data"));
  symlinkSync("..data/one.yaml", join(root, "one.yaml"));
  const { sidecar } = await watching(root, ["a", "b"]);

  writeFiles(root, { "..v2/two.yaml": service("b") + service("c") });
  relink(join(root, "..data"), "..v2");
  await pause();
  symlinkSync("..data/two.yaml", join(root, "two.yaml"));
  rmSync(join(root, "one.yaml"));
  rmSync(join(root, "..v1"), { recursive: true });
  await sidecar.holds(["b", "c"]);

  writeFiles(root, { "..v3/two.yaml": service("b") + service("d") });
  relink(join(root, "..data"), "..v3");
  await sidecar.holds(["b", "d"]);
  expect(sidecar.history).toHaveLength(3);
});

test.for(["current", "current/mesh"])("a checkout swapped by symlink is followed at %s", async (path) => {
  const root = folder({ "one/mesh/a.yaml": service("a"), "two/mesh/a.yaml": service("b") });
  symlinkSync("one", join(root, "current"));
  const { sidecar } = await watching(join(root, path), ["a"]);
  relink(join(root, "current"), "two");
  await sidecar.holds(["b"]);
  writeFiles(root, { "two/mesh/a.yaml": service("c") });
  await sidecar.holds(["c"]);
  expect(sidecar.history).toHaveLength(3);
});

test("an edit to a link's target elsewhere is followed", async () => {
  const root = folder({ "elsewhere/real.txt": service("a"), "mesh/.keep": "" });
  symlinkSync("../elsewhere/real.txt", join(root, "mesh/a.yaml"));
  const { sidecar } = await watching(join(root, "mesh"), ["a"]);
  writeFiles(root, { "elsewhere/real.txt": service("b") });
  await sidecar.holds(["b"]);
  expect(sidecar.history).toHaveLength(2);
});

test.for([
  ["truncated", (file: string) => writeFileSync(file, "")],
  ["deleted", (file: string) => rmSync(file)],
  ["half written", (file: string) => writeFileSync(file, service("b"))],
  ["gone with its directory", (file: string) => rmSync(join(file, ".."), { recursive: true })],
] as const)("a file that is %s for a moment takes nothing away", async ([, disturb]) => {
  const root = folder({ "a.yaml": service("a"), "team/b.yaml": service("b") + service("c") });
  const { sidecar } = await watching(root, ["a", "b", "c"]);
  disturb(join(root, "team/b.yaml"));
  await pause();
  writeFiles(root, { "team/b.yaml": service("b") + service("c") + service("d") });
  await sidecar.holds(["a", "b", "c", "d"]);
  expect(sidecar.history).toHaveLength(2);
});

test("a file that stays empty is believed in the end", async () => {
  const root = folder({ "a.yaml": service("a"), "b.yaml": service("b") });
  const { sidecar } = await watching(root, ["a", "b"]);
  writeFiles(root, { "b.yaml": "" });
  await sidecar.holds(["a"]);
  expect(sidecar.history).toHaveLength(2);
});

test("a watched directory that vanishes keeps its configuration until it is back", async () => {
  const mesh = join(folder({ "mesh/a.yaml": service("a") }), "mesh");
  const { server, sidecar } = await watching(mesh, ["a"]);
  rmSync(mesh, { recursive: true });
  await server.logs(REFUSED);
  mkdirSync(mesh);
  await pause();
  writeFiles(mesh, { "a.yaml": service("b") });
  await sidecar.holds(["b"]);
  expect(sidecar.history).toEqual([["a"], ["b"]]);
});

test.for([
  ["invalid", misspelt("rule")],
  ["unparsable", "kind: [unclosed"],
])("an %s file holds back the whole reload until it is mended", async ([, text]) => {
  const root = folder({ "a.yaml": service("a") });
  const { server, sidecar } = await watching(root, ["a"]);
  writeFiles(root, { "bad.yaml": text });
  await server.logs(REFUSED);
  writeFiles(root, { "a.yaml": service("b") });
  await server.logs(REFUSED, 2);
  const errors = server.logged().filter(({ msg }) => msg.startsWith(join(root, "bad.yaml:")));
  expect(errors).toMatchObject([{ level: "error" }, { level: "error" }]);
  expect(await metric(server, "luff_inputs_valid")).toBe(0);
  expect((await fetch(`http://${server.http}/ready`)).status).toBe(200);
  await follow(server).holds(["a"]);

  rmSync(join(root, "bad.yaml"));
  await sidecar.holds(["b"]);
  expect(await metric(server, "luff_inputs_valid")).toBe(1);
});

test("a busy file that is no manifest does not hold up a reload", async () => {
  const root = folder({ "a.yaml": service("a") });
  const { server, sidecar } = await watching(root, ["a"]);
  const noise = setInterval(() => appendFileSync(join(root, "luff.log"), "line\n"), 5);
  onTestFinished(() => clearInterval(noise));
  writeFiles(root, { "a.yaml": service("b") });
  await sidecar.holds(["b"]);
  expect(await server.logs("reloaded")).toMatchObject({ files: 1 });
});

test("a manifest that is never still does not hold up the others for ever", async () => {
  const root = folder({ "a.yaml": service("a"), "busy.yaml": service("busy") });
  const { sidecar } = await watching(root, ["a", "busy"]);
  const noise = setInterval(() => appendFileSync(join(root, "busy.yaml"), "# more\n"), 20);
  onTestFinished(() => clearInterval(noise));
  writeFiles(root, { "a.yaml": service("b") });
  await sidecar.holds(["b", "busy"]);
  expect(sidecar.history).toHaveLength(2);
});

test("a reload keeps standard input, and does not repeat an unchanged file's warnings", async () => {
  const unsupported = "apiVersion: v1\nkind: Endpoints\nmetadata: { name: x }\n";
  const root = folder({ "a.yaml": service("a"), "odd.yaml": unsupported });
  const server = await serve(["-f", root, "-f", "-"], { stdin: service("piped") });
  writeFiles(root, { "odd.yaml": unsupported, "a.yaml": service("b") });
  await follow(server).holds(["b", "piped"]);
  await server.logs("reloaded");
  expect(server.logged().filter(({ msg }) => msg.includes("odd.yaml"))).toHaveLength(1);
});

test("the MeshConfig file is followed too, even among the manifests", async () => {
  const root = folder({ "a.yaml": service("a", "other"), "mesh.yaml": "connectTimeout: 3s\n" });
  const { sidecar } = await watching(root, ["a"], "--mesh-config", join(root, "mesh.yaml"));
  writeFiles(root, { "mesh.yaml": "defaultServiceExportTo: [.]\n" });
  await until(() => expect(sidecar.history.at(-1)).toEqual([]));
});
