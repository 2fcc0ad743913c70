import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { folder, LUFF, luff, Run, type RunOptions } from "../support/cli.ts";
import { manyServices, misspelt, POD, service, servicesOf } from "./manifests.ts";

const RENDER = ["render", "--proxy", "shop/web"];

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: { name: till, namespace: shop }
spec:
  selector: { matchLabels: { app: till } }
  template:
    metadata: { labels: { app: till } }
    spec: { containers: [{ name: app, image: app }] }
`;

async function json(args: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await luff([...args, "-o", "json"], options);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const clusterNames = async (args: string[], options?: RunOptions) =>
  (await json([...RENDER, ...args], options)).clusters.map(({ name }) => name);

test("--version prints the package's version", async () => {
  expect(await luff(["--version"])).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
});

test.for([
  [[], "Usage"],
  [["rendr"], "Did you mean render"],
  [RENDER, "--filename"],
  [["render", "-f", ".", "--proxy", "web"], "NAMESPACE/NAME"],
  [[...RENDER, "-f", ".", "-o", "xml"], "yaml, json"],
  [["serve", "-f", ".", "--grpc-addr", "15010"], "host:port"],
  [["serve", "-f", ".", "--http-addr", "127.0.0.1:70000"], "host:port"],
  [["bootstrap", "--proxy", "a/b", "--ip", "10.1"], "an IP address"],
  [["bootstrap", "--proxy", "a/b", "--label", "a=b,c=d"], "one key=value"],
  [["bootstrap", "--proxy", "a/b", "--xds-addr", ":15010"], "host:port"],
] as const)("wrong usage exits 2: %j", async ([args, hint]) => {
  expect(await luff(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(hint) });
});

describe("inputs", () => {
  test("a directory gives its manifests and nothing else", async () => {
    const junk = "kind: [unclosed";
    const root = folder({
      "pod.yaml": POD,
      "a/b/a.YML": service("a"),
      "b.json": JSON.stringify(load(service("b"))),
      ...Object.fromEntries(
        [".git/x.yaml", ".x.yaml", "x.yaml~", "#x.yaml#", "x.yaml.swp", "README.md"].map((name) => [name, junk]),
      ),
    });
    symlinkSync("nowhere", join(root, ".#pod.yaml"));
    symlinkSync("nowhere", join(root, "stray"));
    expect(servicesOf(await clusterNames(["-f", root]))).toEqual(["a", "b"]);
  });

  test("a file is read once, however many links, loops and flags lead to it", async () => {
    const cwd = folder({ "mesh/deep/bad.yaml": misspelt("a") });
    symlinkSync("..", join(cwd, "mesh/deep/up"));
    symlinkSync("deep/bad.yaml", join(cwd, "mesh/twin.yaml"));
    const { code, stderr } = await luff([...RENDER, "-f", "mesh", "-f", "./mesh/deep/bad.yaml"], { cwd });
    expect(stderr).toMatch(/^mesh\/deep\/bad\.yaml:6: [^\n]*\n$/);
    expect(code).toBe(1);
  });

  test("-f repeats, takes any extension, standard input and a shell's pipe; -n fills in namespaces", async () => {
    const cwd = folder({ "pod.txt": POD, piped: service("b") });
    const command = ["bash", "-c", '"$@" -f <(cat piped)', "bash", ...LUFF];
    const names = await clusterNames(["-f", "pod.txt", "-f", "-", "-n", "team", "--domain", "mesh.test"], {
      cwd,
      command,
      stdin: service("a", ""),
    });
    expect(names).toContain("outbound|80||a.team.svc.mesh.test");
    expect(names).toContain("outbound|80||b.shop.svc.mesh.test");
  });

  test("files saved on Windows read the same", async () => {
    const saved = (name: string) => `\uFEFF${service(name).replaceAll("\n", "\r\n")}`;
    const root = folder({
      "pod.yaml": POD,
      "a.yaml": saved("a"),
      "b.yaml": Buffer.from(saved("b"), "utf16le"),
      "c.yaml": Buffer.from(saved("c"), "utf16le").swap16(),
    });
    expect(servicesOf(await clusterNames(["-f", root]))).toEqual(["a", "b", "c"]);
  });

  test("a dangling manifest link and an oversized file are errors", async () => {
    const cwd = folder({ "pod.yaml": POD, "huge.yaml": "" });
    truncateSync(join(cwd, "huge.yaml"), 129 * 2 ** 20);
    symlinkSync("nowhere", join(cwd, "link.yaml"));
    expect(await luff([...RENDER, "-f", "."], { cwd })).toEqual({
      code: 1,
      stdout: "",
      stderr:
        "huge.yaml: cannot be read: it is over the limit of 128 MiB\n" +
        "link.yaml: cannot be read: no such file or directory\n",
    });
  });
});

describe("render", () => {
  const stdin = POD + service("cart");

  test("YAML by default says the same as JSON", async () => {
    const snapshot = await json([...RENDER, "-f", "-"], { stdin });
    expect(Object.keys(snapshot).toSorted()).toEqual([
      "clusters",
      "endpoints",
      "extensions",
      "listeners",
      "names",
      "routes",
    ]);
    const { stdout } = await luff([...RENDER, "-f", "-"], { stdin });
    expect(stdout).toMatch(/^clusters:\n/);
    expect(load(stdout)).toEqual(snapshot);
  });

  test("--ztunnel needs no proxy, and one of the two is required", async () => {
    const snapshot = await json(["render", "--ztunnel", "-f", "-"], { stdin });
    expect(Object.keys(snapshot)).toEqual(["addresses", "authorizations"]);
    expect(snapshot.addresses.map(({ workload, service }) => workload?.uid ?? service.hostname)).toEqual([
      "Kubernetes//Pod/shop/web",
      "cart.shop.svc.cluster.local",
    ]);
    const { code, stderr } = await luff(["render", "-f", "-"], { stdin });
    expect([code, stderr]).toEqual([2, expect.stringContaining("or --ztunnel")]);
  });

  test("--upstream-envoy leaves out Istio's own filters", async () => {
    expect((await luff([...RENDER, "-f", "-"], { stdin })).stdout).toContain("istio.metadata_exchange");
    const { stdout } = await luff([...RENDER, "-f", "-", "--upstream-envoy"], { stdin });
    expect(stdout).toContain("virtualOutbound");
    expect(stdout).not.toContain("istio.metadata_exchange");
  });

  test("an unknown proxy exits 1 with the nearest workloads", async () => {
    const root = folder({ "a.yaml": POD + service("tll"), "b.yaml": DEPLOYMENT });
    expect(await luff(["render", "-f", root, "--proxy", "shop/tll"])).toEqual({
      code: 1,
      stdout: "",
      stderr: "error: no workload shop/tll in the inputs; the nearest names are shop/till, shop/web\n",
    });
  });

  test("a reader that leaves early is no error", async () => {
    const run = new Run([...RENDER, "-f", "-"], { stdin: POD + manyServices() });
    run.child.stdout?.once("data", () => run.child.stdout?.destroy());
    expect(await run.exited).toBe(0);
    expect(run.stderr).toBe("");
  });
});

describe("bootstrap", () => {
  const serverOf = (bootstrap) => {
    const [{ name, type, load_assignment }] = bootstrap.static_resources.clusters;
    return { name, type, ...load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address };
  };

  test("needs no manifests", async () => {
    const bootstrap = await json(["bootstrap", "--proxy", "shop/web"]);
    expect(bootstrap.node.id).toBe("sidecar~127.0.0.1~web.shop~shop.svc.cluster.local");
    expect(bootstrap.admin.address.socket_address).toEqual({ address: "127.0.0.1", port_value: 15000 });
    expect(bootstrap.dynamic_resources.ads_config.api_type).toBe("DELTA_GRPC");
    expect(serverOf(bootstrap)).toEqual({ name: "xds-grpc", type: "STATIC", address: "127.0.0.1", port_value: 15010 });
  });

  test("takes the address and labels from manifests, under those of flags", async () => {
    const args = ["bootstrap", "--proxy", "shop/web", "-f", "-"];
    const { node } = await json(args, { stdin: POD });
    expect(node.metadata).toMatchObject({ NAMESPACE: "shop", INSTANCE_IPS: "10.1.0.5", LABELS: { app: "web" } });

    const flags = [
      "--ip",
      "10.2.0.1",
      "--ip",
      "fd00::1",
      "--label",
      "version=v2",
      "--sotw",
      "--xds-addr",
      "localhost:1",
    ];
    const bootstrap = await json([...args, ...flags], { stdin: POD });
    expect(bootstrap.node.id).toMatch(/^sidecar~10\.2\.0\.1~/);
    expect(bootstrap.node.metadata.INSTANCE_IPS).toBe("10.2.0.1,fd00::1");
    expect(bootstrap.node.metadata.LABELS).toMatchObject({ app: "web", version: "v2" });
    expect(bootstrap.dynamic_resources.ads_config.api_type).toBe("GRPC");
    expect(serverOf(bootstrap)).toMatchObject({ type: "STRICT_DNS", address: "localhost", port_value: 1 });
  });

  test("gives a template's labels, and no invented address", async () => {
    const { node } = await json(["bootstrap", "--proxy", "shop/till", "-f", "-"], { stdin: DEPLOYMENT });
    expect(node.metadata).toMatchObject({ INSTANCE_IPS: "127.0.0.1", LABELS: { app: "till" } });
  });
});
