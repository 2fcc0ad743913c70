import { createPrivateKey, X509Certificate } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { folder, luff, serve, until } from "../support/cli.ts";
import { setUp, stored, watchSecrets } from "./support.ts";

const WEB = "spiffe://cluster.local/ns/shop/sa/web";

test("serves its certificate as files and over SDS, to its owner alone, and logs no secret", async () => {
  const { startAgent, dir, rootCert, tokenFile } = await setUp();
  const agent = await startAgent("--log-level", "debug");
  const { key, chain, roots, leaf } = stored(dir);
  expect(leaf.subjectAltName).toBe(`URI:${WEB}`);
  expect(leaf.publicKey.asymmetricKeyDetails?.namedCurve).toBe("prime256v1");
  expect(leaf.checkPrivateKey(createPrivateKey(readFileSync(join(dir, "key.pem"))))).toBe(true);
  expect(leaf.verify(new X509Certificate(readFileSync(rootCert)).publicKey)).toBe(true);

  const { secrets } = watchSecrets(dir);
  await until(() =>
    expect(secrets.toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
      { name: "default", key, chain },
      { name: "ROOTCA", roots },
    ]),
  );
  for (const name of ["", "key.pem", "sds.sock", "xds.sock"])
    expect(statSync(join(dir, name)).mode & 0o077, name).toBe(0);
  expect(await watchSecrets(dir, ["toString"]).ended[0]).toMatchObject({ "grpc-status": "3" });

  expect(await agent.stop()).toBe(0);
  expect(readdirSync(dir).filter((name) => name.endsWith(".sock"))).toEqual([]);
  expect(agent.stderr).not.toContain(key.split("\n")[1]);
  expect(agent.stderr).not.toContain(readFileSync(tokenFile, "utf8").trim());
});

test("renews with a new key before expiry, as whoever the token now names", async () => {
  const { startAgent, issueToken, dir } = await setUp();
  const agent = await startAgent("--ttl", "4s", "--key-type", "rsa");
  const first = stored(dir);
  expect(first.leaf.publicKey.asymmetricKeyDetails?.modulusLength).toBe(2048);
  expect(Date.parse(first.leaf.validTo) - Date.now()).toBeLessThanOrEqual(5000);
  const { secrets } = watchSecrets(dir, ["default"]);
  await issueToken("shop/till");
  await until(() => {
    const { key, leaf } = stored(dir);
    expect(leaf.checkPrivateKey(createPrivateKey(key))).toBe(true);
    expect(leaf.subjectAltName).toMatch(/sa\/till$/);
    expect(secrets.at(-1).key).toBe(key);
  });
  expect(stored(dir).key).not.toBe(first.key);
  await agent.logs("certificate issued", 3);
  await agent.stop();
  expect(readdirSync(join(dir, ".generations"))).toHaveLength(2);
});

test("after a crash, serves its stored certificate while the server is away, and renews on its return", async () => {
  const { server, restartServer, startAgent, spawnAgent, dir } = await setUp();
  await (await startAgent()).stop("SIGKILL");
  await server.stop();
  const { chain } = stored(dir);
  expect(existsSync(join(dir, "sds.sock"))).toBe(true);

  const agent = spawnAgent();
  expect((await agent.logs("renewal failed")).reason).toContain("ECONNREFUSED");
  const { secrets } = watchSecrets(dir, ["default"]);
  await until(() => expect(secrets).toMatchObject([{ chain }]));
  await restartServer();
  await agent.logs("certificate issued");
  await until(() => expect(secrets).toMatchObject([{ chain }, { chain: stored(dir).chain }]));
});

test("started before the server, it keeps the proxy waiting; a damaged certificate is replaced", async () => {
  const { server, restartServer, startAgent, spawnAgent, dir } = await setUp();
  await (await startAgent()).stop();
  await server.stop();
  writeFileSync(join(dir, "key.pem"), "damaged");
  const agent = spawnAgent();
  await agent.logs("renewal failed");
  const { secrets } = watchSecrets(dir);
  await restartServer();
  await agent.logs("certificate issued");
  await until(() => expect(secrets).toMatchObject([{ name: "ROOTCA" }, { name: "default", key: stored(dir).key }]));
});

test("once the token has expired the certificate stands in for it, and with neither it stops", async () => {
  const { startAgent, spawnAgent, tokenFile } = await setUp();
  await (await startAgent()).stop();
  const [header, , signature] = readFileSync(tokenFile, "utf8").split(".");
  writeFileSync(tokenFile, [header, Buffer.from('{"exp":1}').toString("base64url"), signature].join("."));
  expect((await startAgent()).logged("certificate issued")).toMatchObject([{ identity: WEB }]);

  const newcomer = spawnAgent("--dir", folder());
  expect(await newcomer.exited).toBe(1);
  expect(newcomer.stderr).toMatch(/^error: .* refused to issue a certificate: /m);
});

test("learns a new root, restarts with only the old one in its file, and no longer trusts the old one", async () => {
  const { startAgent, spawnAgent, command, dir, rootCert, state } = await setUp({}, "--cert-ttl", "6s");
  const old = readFileSync(rootCert, "utf8").trim();
  const twin = folder();
  cpSync(state, twin, { recursive: true });
  const agent = await startAgent();
  await command("ca", "rotate");
  await vi.waitFor(() => expect(stored(dir).roots).not.toContain(old), { timeout: 50_000, interval: 100 });
  await agent.stop();
  // The next agent outlives a failed renewal only if this certificate is still valid.
  await (await startAgent("--ttl", "1h")).stop();

  const stale = await serve(["-f", folder(), "--state-dir", twin, "--secure-grpc-addr", "127.0.0.1:0"]);
  const misled = spawnAgent("--server", stale.secureGrpc);
  expect((await misled.logs("renewal failed")).reason).toContain("is not signed by a");
});

test("says what is wrong, without a stack trace or the token", async () => {
  const { server, startAgent, spawnAgent, dir } = await setUp();
  const stranger = await setUp();
  const files = folder({ empty: "\n", two: "Bearer hunter2\n" });
  const occupied = folder({ "key.pem": "mine" });
  await startAgent();
  const cases: [string[], RegExp][] = [
    [["--dir", join(files, "x".repeat(100))], /socket path .* over the limit of 10\d/],
    [["--dir", dir], /another agent is running there/],
    [["--dir", occupied], /holds a key.pem that the agent did not write/],
    [["--token-file", join(files, "missing")], /cannot read the token file .*missing: no such file/],
    [["--token-file", join(files, "empty")], /token file .* is empty/],
    [["--token-file", join(files, "two")], /must hold one token and nothing else/],
    [["--token-file", stranger.tokenFile], /refused to issue a certificate/],
    [["--root-cert", join(files, "empty")], /holds no PEM certificate/],
    [["--root-cert", stranger.rootCert], /is not signed by a trusted root/],
    [["--server-name", "other.test"], /is for another name; set --server-name/],
    [["--server", server.grpc], /does not speak TLS/],
    [["--ttl", "100000h"], /refused to issue a certificate/],
  ];
  for (const [args, message] of cases) {
    const run = spawnAgent("--dir", folder(), ...args);
    expect(await run.exited, args.join(" ")).toBe(1);
    expect(run.stderr.trimEnd().split("\n").at(-1)).toMatch(message);
    expect(run.stderr).not.toMatch(/hunter2|\n\s+at /);
  }
  expect(readFileSync(join(occupied, "key.pem"), "utf8")).toBe("mine");
});

test("bootstrap --agent points Envoy at the sockets, by absolute path", async () => {
  const cwd = folder();
  const args = ["bootstrap", "--proxy", "shop/web", "--agent", "run"];
  const { node, static_resources } = JSON.parse((await luff(args, { cwd })).stdout);
  const pathOf = (cluster) => cluster.load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.pipe.path;
  expect(node.metadata.WORKLOAD_CERTIFICATES).toBe("true");
  expect(static_resources.clusters.map((it) => [it.name, pathOf(it)])).toEqual([
    ["xds-grpc", join(cwd, "run/xds.sock")],
    ["sds-grpc", join(cwd, "run/sds.sock")],
  ]);
  expect((await luff([...args, "--xds-addr", "127.0.0.1:1"])).code).toBe(2);
});
