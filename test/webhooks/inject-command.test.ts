import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { folder, luff } from "../support/cli.ts";
import { envOf, namesOf, pod, proxyOf } from "./support.ts";

const SERVICE = `# The shop's front.
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { ports: [{ port: 80 }] }
`;

const deployment = (annotations = "{}") => `apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web }
      annotations: ${annotations}
    spec:
      containers:
        - name: app
          image: app
          args: ["yes", "on", "y", "0755", "1e3", "1_000", "0x1F", "null", "12:30"]
`;

const configMap = (name, data) =>
  JSON.stringify({ ...pod({ name, namespace: "istio-system" }), kind: "ConfigMap", spec: undefined, data });
const inject = (stdin, args: string[] = [], files = {}) =>
  luff(["inject", "-f", "-", ...args], { stdin, cwd: folder(files) });
const templateOf = ({ stdout }) => JSON.parse(stdout).spec.template;

test("adds a sidecar to each workload, prints the rest as written, and changes nothing the second time", async () => {
  const first = await inject(`${SERVICE}---\n${deployment()}`);
  expect(first).toMatchObject({ code: 0, stderr: "" });
  expect(first.stdout.split("---\n")[0]).toBe(SERVICE);
  const { template } = (loadAll(first.stdout)[1] as never as { spec }).spec;
  expect(namesOf(template)).toEqual(["istio-init", "istio-proxy", "app"]);
  expect(await inject(first.stdout)).toEqual(first);
  const { items } = JSON.parse((await inject(first.stdout, ["-o", "json"])).stdout);
  expect(items[1].spec.template.spec.containers[0].args.join(" ")).toBe("yes on y 0755 1e3 1_000 0x1F null 12:30");
});

test("reads what editors and kubectl save", async () => {
  const text = `${SERVICE}---\n${deployment()}`;
  const expected = loadAll((await inject(text)).stdout);
  const saved = [
    Buffer.from(`\uFEFF---\n${text}---\n`.replaceAll("\n", "\r\n"), "utf16le"),
    JSON.stringify({ apiVersion: "v1", kind: "List", items: loadAll(text) }),
    loadAll(text)
      .map((it) => JSON.stringify(it))
      .join("\n"),
  ];
  for (const { stdout } of await Promise.all(saved.map((it) => inject(it)))) {
    expect(stdout).not.toMatch(/^[{\uFEFF]/);
    expect(loadAll(stdout)).toEqual(expected);
  }
});

test("follows a control plane's settings without printing them", async () => {
  const files = {
    "settings/mesh.json": configMap("istio-luff", { mesh: "defaultConfig: { proxyMetadata: { FROM: mesh } }" }),
    "settings/injector.json": configMap("istio-sidecar-injector-luff", {
      values: '{"global":{"hub":"a.test","tag":"1"}}',
    }),
    "settings/proxy.yaml": `{ apiVersion: networking.istio.io/v1beta1, kind: ProxyConfig, metadata: { name: all, namespace: shop },
      spec: { environmentVariables: { ALSO: resource } } }`,
    "values.yaml": "global: { hub: b.test, tag: '2' }",
  };
  const flags = ["--settings", "settings", "--revision", "luff", "-n", "shop", "-o", "json"];
  const template = templateOf(await inject(deployment(), flags, files));
  expect(proxyOf(template).image).toBe("a.test/proxyv2:1");
  expect(envOf(template)).toMatchObject({
    FROM: "mesh",
    ALSO: "resource",
    CA_ADDR: "istiod-luff.istio-system.svc:15012",
  });
  const other = templateOf(
    await inject(deployment(), [...flags, "--values", "values.yaml", "--native-sidecars", "false"], files),
  );
  expect(other.spec.containers).toMatchObject([{ name: "app" }, { image: "b.test/proxyv2:2" }]);
});

test("says why it leaves a workload alone", async () => {
  const stdin = JSON.stringify(pod({ labels: { "sidecar.istio.io/inject": "false" } }));
  const { code, stdout, stderr } = await inject(stdin, ["-o", "json"]);
  expect([code, JSON.parse(stdout)]).toEqual([0, JSON.parse(stdin)]);
  expect(stderr).toMatch(/^<stdin>:1: Pod shop\/web: not injected: .*sidecar.istio.io\/inject/);
});

const CUSTOM = configMap("istio-sidecar-injector", { config: "templates: { sidecar: 'spec: {}' }" });

test.each([
  [
    deployment('{ traffic.sidecar.istio.io/excludeInboundPorts: "http" }'),
    [],
    /^<stdin>:14: Deployment default\/web: spec.template.metadata.annotations\["traffic/,
  ],
  [deployment(), ["--settings", "custom.json"], /Deployment default\/web: .*template/],
  [
    deployment(),
    ["--settings", "custom.json", "--revision", "luff"],
    /not istio-sidecar-injector-luff; give --revision/,
  ],
  [deployment(), ["--settings", "service.yaml"], /--settings holds no ConfigMap/],
  [deployment(), ["--values", "values.yaml"], /^values.yaml: .*global.hub/],
  [deployment(), ["--values", "absent.yaml"], /^absent.yaml: cannot be read/],
  ["kind: [", [], /^<stdin>:\d+: /],
])("prints nothing if anything is wrong: %#", async (text, args, message) => {
  const files = { "custom.json": CUSTOM, "service.yaml": SERVICE, "values.yaml": "global: { hub: [a] }" };
  const { code, stdout, stderr } = await inject(`${SERVICE.replace(/#.*\n/, "")}---\n${text}`, args, files);
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(message)]);
});

test("refuses empty input", async () => {
  expect(await inject("")).toEqual({ code: 1, stdout: "", stderr: "error: the inputs are empty\n" });
});

test.each([
  ["inject -f - --settings -", "standard input"],
  ["serve -f - --webhook-addr 127.0.0.1:0", "needs a cluster"],
  ["serve --kubeconfig absent --webhook-addr 127.0.0.1:0 --secure-grpc-addr=", "needs --secure-grpc-addr"],
])("luff %s is wrong usage", async (line, cause) => {
  expect(await luff(line.split(" "), { cwd: folder() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});
