import { load, loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { folder, LUFF, luff } from "../support/cli.ts";

/** With a home of its own, so that it finds only the kubeconfigs that a test writes. */
function install(args, files = {}, { stdin = "", env = [] } = {}) {
  const cwd = folder(files);
  return luff(["install", ...args], {
    cwd,
    stdin,
    command: ["env", "KUBECONFIG=", "HTTPS_PROXY=", "https_proxy=", `HOME=${cwd}`, ...env, ...LUFF],
  });
}

test("with no cluster at hand it prints, and never a Namespace, a CRD or a Secret", async () => {
  const { code, stdout, stderr } = await install([]);
  expect([code, stderr]).toEqual([0, ""]);
  const kinds = loadAll(stdout).map(({ kind }) => kind);
  expect(kinds).toContain("Deployment");
  expect(kinds.filter((kind) => /Namespace|Definition|Secret/.test(kind))).toEqual([]);
});

test("later values win, from files as editors save them, standard input and flags", async () => {
  const files = {
    "a.yaml": "\uFEFFimage: a\r\nrevision: a\r\nenv:\r\n  A: a\r\n  B: a\r\nnodeSelector:\r\n",
    b: Buffer.from("\uFEFFenv: { B: b, C: b }", "utf16le"),
    "empty.yaml": "# Nothing yet.\n",
  };
  const args = ["--revision=z", "--set=env.D=set", ...["a.yaml", "b", "empty.yaml", "-"].flatMap((it) => ["-f", it])];
  const { stdout } = await install([...args, "--print-values"], files, { stdin: '{"env": {"C": "in", "D": "in"}}' });
  expect(load(stdout)).toEqual({
    image: "a",
    revision: "z",
    nodeSelector: null,
    env: { A: "a", B: "b", C: "in", D: "set" },
  });
});

/** Nothing listens on port 1 of loopback. */
const KUBECONFIG = JSON.stringify({
  "current-context": "a",
  contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
  clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1" } }],
  users: [{ name: "a", user: { token: "a" } }],
});

test("with a cluster that is out of kubectl's reach too, or a kubeconfig that has none, it prints", async () => {
  const [gone, emptied] = await Promise.all([
    install([], { ".kube/config": KUBECONFIG }),
    install([], { ".kube/config": "apiVersion: v1\nkind: Config\nclusters: null\n" }),
  ]);
  expect(emptied).toEqual({ code: 0, stdout: expect.stringContaining("kind: Deployment"), stderr: "" });
  const stderr = expect.stringMatching(/^warning: .*127\.0\.0\.1:1: connection refused, so nothing is checked/);
  expect(gone).toEqual({ ...emptied, stderr });
});

test("a cluster that is asked for, or that kubectl might reach, must be checked unless it is not to be", async () => {
  const files = { ".kube/config": KUBECONFIG, other: KUBECONFIG };
  const [asked, proxied, several, offline] = await Promise.all([
    install(["--kubeconfig=other"], files),
    install([], files, { env: ["HTTPS_PROXY=http://127.0.0.1:1"] }),
    install([], files, { env: ["KUBECONFIG=.kube/config:other"] }),
    install(["--offline"], files),
  ]);
  const stderr = expect.stringMatching(/127\.0\.0\.1:1: connection refused.*--offline/);
  for (const run of [asked, proxied]) expect(run).toEqual({ code: 1, stdout: "", stderr });
  expect(several).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("choose one with --kubeconfig") });
  expect(offline).toMatchObject({ code: 0, stderr: "" });
});

test.for([
  ["image: a\nautoscaleMn: 3", /^v\.yaml:2: autoscaleMn: unknown field; did you mean "autoscaleMin"\?\n$/],
  ["meshConfig:\n  outboundTrafficPolicy:\n    mode: CLOSED", /^v\.yaml:3: meshConfig\.outboundTrafficPolicy\.mode: /],
  ["global:\n  proxy:\n    privileged: [1]", /^v\.yaml:3: global\.proxy\.privileged: /],
  ["env:\n  XDS_AUTH_PLAINTEXT: true", /Luff would not start.*\n.*XDS_AUTH_PLAINTEXT/],
  ["extraContainerArgs: [--tls-min-version=1.3, --nope]", /Luff would not start.*\n.*--tls-min-version.*\n.*--nope/],
  ["env:\n  REPAIR_DELETE_PODS: true", /^v\.yaml:2: env\.REPAIR_DELETE_PODS: .*podRepair/],
  ["apiVersion: install.istio.io/v1alpha1\nkind: IstioOperator", /^v\.yaml:1: must be a mapping of values/],
  ["image: [", /^v\.yaml:\d: not valid YAML/],
])("the values %j are refused, and nothing is printed", async ([text, message]) => {
  const stderr = expect.stringMatching(message);
  expect(await install(["-f", "v.yaml"], { "v.yaml": text })).toEqual({ code: 1, stdout: "", stderr });
});

test("a slip among Istio's values gives a warning, and one that only Istio reads gives none", async () => {
  const text = "cni: { enable: true }\nglobal:\n  meshNetworks: {}\n  proxy: { resources: { request: { cpu: 1 } } }";
  expect(await install(["-f", "v.yaml", "--set=global.hubb=a"], { "v.yaml": text })).toEqual({
    code: 0,
    stdout: expect.stringContaining("kind: Deployment"),
    stderr: `--set: global.hubb: unknown field, which has no effect; did you mean "hub"?
v.yaml:4: global.proxy.resources.request: unknown field, which has no effect; did you mean "requests"?
v.yaml:1: cni.enable: unknown field, which has no effect; did you mean "enabled"?
`,
  });
});

test.for(["--set=image", "--set=tolerations[0].key=a", "--set=a={b", "--namespace=default", "--offline --like=a"])(
  "%s is wrong usage",
  async (args) => expect(await install(args.split(" "))).toMatchObject({ code: 2, stdout: "" }),
);
