import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { follow } from "../node/client.ts";
import { POD, service, servicesOf } from "../node/manifests.ts";
import { folder, luff, REPOSITORY, serve } from "../support/cli.ts";

const INSTALL_MS = 600_000;

/** A user's shell: without npm's variables, and with the machine's own Node rather than this project's. */
const PATH = (process.env.PATH ?? "")
  .split(delimiter)
  .filter((entry) => !entry.includes("node_modules"))
  .join(delimiter);
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
  ),
  PATH,
};

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

let source: string;

// A repository of the work tree as it is, so that uncommitted changes are tested and its own dist/ is left alone.
beforeAll(async () => {
  source = mkdtempSync(join(tmpdir(), "luff-source-"));
  const listed = await run(REPOSITORY, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listed.split("\0")) {
    if (file && existsSync(join(REPOSITORY, file))) cpSync(join(REPOSITORY, file), join(source, file));
  }
  await run(source, "git", "init");
  await run(source, "git", "add", ".");
  await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-qm", "Source");
});

afterAll(() => rmSync(source, { recursive: true, force: true }));

/** Plain JavaScript and strict TypeScript at once. The server shares its core with the caller's plane. */
const CONSUMER = `
import { ControlPlane } from "luff-mesh";
import { startServer } from "luff-mesh/node";
const plane = new ControlPlane();
const server = await startServer({ plane, inputs: { paths: ["mesh.yaml"] }, grpc: { host: "127.0.0.1", port: 0 } });
console.log(plane.proxyOf("shop", "web")?.addresses[0]);
await server.close();
`;

/** With the repository's own packages: the install from git shows that a fresh set builds too. */
async function packed() {
  symlinkSync(join(REPOSITORY, "node_modules"), join(source, "node_modules"));
  await run(source, "npm", "pack");
  return join(source, readdirSync(source).find((name) => name.endsWith(".tgz")) ?? "");
}

test.for([
  ["a tarball", packed],
  ["a git URL", async () => `git+file://${source}`],
] as const)("installed from %s, the program and both libraries work", { timeout: INSTALL_MS }, async ([, locate]) => {
  const cwd = folder({
    "package.json": '{ "private": true, "type": "module" }',
    "mesh.yaml": POD + service("cart"),
    "consumer.js": CONSUMER,
    "typed.ts": CONSUMER,
  });
  await run(cwd, "npm", "install", "--prefer-offline", "--no-audit", await locate());
  const options = { cwd, command: ["env", `PATH=${PATH}`, join(cwd, "node_modules/.bin/luff")] };

  const { stdout } = await luff(["render", "-f", "mesh.yaml", "--proxy", "shop/web", "-o", "json"], options);
  expect(servicesOf(JSON.parse(stdout).clusters.map(({ name }) => name))).toEqual(["cart"]);

  const server = await serve(["-f", "mesh.yaml"], options);
  await follow(server).holds(["cart"]);
  expect(await server.stop()).toBe(0);

  expect(await run(cwd, "node", "consumer.js")).toBe("10.1.0.5\n");
  const types = ["--typeRoots", join(REPOSITORY, "node_modules/@types"), "--types", "node"];
  const tsc = join(REPOSITORY, "node_modules/.bin/tsc");
  expect(await run(cwd, tsc, "--noEmit", "--strict", "--module", "nodenext", ...types, "typed.ts")).toBe("");
});
