import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOMES, injector, pod } from "../move/cases.ts";
import { istiod, objectsIn } from "../move/support.ts";
import { eventually, LUFF, Network, REPOSITORY, startKubernetes } from "./harness/index.ts";

const CHARTS = join(process.env.ISTIO_SRC ?? "", "manifests/charts");
const HAS_CHARTS = existsSync(join(CHARTS, "istio-control"));

describe("luff check --kubeconfig, on whether a cluster can move", () => {
  let network, kubernetes, auditLog, viewer;

  async function check(kubeconfig, ...args) {
    const program = network.hub.spawn([...LUFF, "check", "--kubeconfig", kubeconfig, ...args]);
    return { code: await program.exited, stdout: program.stdout };
  }

  async function answer(kubeconfig, ...args) {
    const { diagnostics, move } = JSON.parse((await check(kubeconfig, "-o", "json", ...args)).stdout);
    const own = diagnostics.filter(({ code }) => code.startsWith("move-") && code !== "move-other-revision");
    return {
      ...move,
      found: own.map(({ severity, code, source }) => `${severity} ${code} ${source.field ?? source.name}`.trim()),
      own,
    };
  }

  async function account(name, role) {
    await kubernetes.kubectl("create", "serviceaccount", name, "-n", "shop");
    await kubernetes.kubectl(
      "create",
      "clusterrolebinding",
      name,
      "--clusterrole",
      role,
      `--serviceaccount=shop:${name}`,
    );
    const token = (await kubernetes.kubectl("create", "token", name, "-n", "shop")).trim();
    const kubeconfig = kubernetes.kubeconfigFor(name, { token });
    await eventually(() => network.hub.run(["kubectl", `--kubeconfig=${kubeconfig}`, "get", "pods"]));
    return kubeconfig;
  }

  const VIEWER = readFileSync(join(REPOSITORY, "deploy/viewer-rbac.yaml"), "utf8");

  /** An API server wants the volumes that are mounted. */
  function deployable(options) {
    const deployment = istiod(options);
    delete deployment.spec.template.spec.containers[0].volumeMounts;
    return deployment;
  }

  beforeAll(async () => {
    network = new Network();
    await network.start();
    const policy = join(network.folder, "audit-policy.json");
    const rules = [{ level: "Metadata", userGroups: ["system:serviceaccounts"] }];
    writeFileSync(policy, JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
    auditLog = join(network.folder, "audit.log");
    const flags = [`--audit-policy-file=${policy}`, `--audit-log-path=${auditLog}`];
    kubernetes = await startKubernetes(network.hub, { flags });
    await kubernetes.apply([...objectsIn(HOMES + VIEWER.replace(/^/, "---\n")), deployable({})]);
    viewer = await account("viewer", "luff-viewer");
  });
  afterAll(() => network?.close());

  test("the viewer gets a yes, and is told that Secrets were not looked at", async () => {
    const { code, stdout } = await check(viewer);
    expect(stdout).toMatch(
      /may not list secrets: .*\[info move-unread\]\n[^]*\nVerdict: yes, this cluster can move to Luff\n$/,
    );
    expect([code, stdout.match(/move-/g)!.length]).toEqual([0, 1]);
  });

  test("a user who may not see istiod is told so, and gets no yes", async () => {
    const [role] = objectsIn(VIEWER);
    const rules = role.rules.filter(({ apiGroups }) => !apiGroups.includes("apps"));
    await kubernetes.apply([{ ...role, metadata: { name: "narrow" }, rules }]);
    const { verdict, own } = await answer(await account("narrow", "narrow"), "--output-threshold", "warning");
    expect([verdict, own.map(({ message }) => message)]).toEqual([
      "unknown",
      [expect.stringContaining("may not list deployments.apps: the answer leaves out istiod's flags")],
    ]);
  });

  test("blockers fail the run in each format, until they are suppressed, and nothing but lists is asked for", async () => {
    const old = pod("till", { image: "proxyv2:1.27.0", annotations: "inject.istio.io/templates: spire" });
    const objects = objectsIn(old + injector("config: '{ templates: { spire: mine } }'"));
    await kubernetes.apply([...objects, deployable({ env: { PILOT_ENABLE_QUIC_LISTENERS: "true" } })]);
    const suppressions = ["-S", "move-custom-template", "-S", "move-setting-ignored=Deployment */istiod"];
    const [json, sarif, suppressed, without] = await Promise.all([
      answer(viewer, "--output-threshold", "warning"),
      check(viewer, "-o", "sarif"),
      check(viewer, ...suppressions),
      check(viewer, "--no-move"),
    ]);
    expect(json).toMatchObject({ verdict: "no", blockers: 2, differences: 1, gaps: 0 });
    expect(json.found).toEqual([
      "error move-custom-template data.config.templates.spire",
      "error move-setting-ignored PILOT_ENABLE_QUIC_LISTENERS",
      "warning move-proxy-version till",
    ]);
    expect([sarif.code, JSON.parse(sarif.stdout).runs[0].properties.move.verdict]).toEqual([1, "no"]);
    expect(suppressed).toEqual({
      code: 0,
      stdout: expect.stringMatching(/Verdict: yes.*1 difference to review, 2 suppressed/),
    });
    expect(without).toEqual({ code: 0, stdout: expect.not.stringMatching(/move/) });
    const calls = readFileSync(auditLog, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    expect(new Set(calls.filter(({ objectRef }) => objectRef).map(({ verb }) => verb))).toEqual(new Set(["list"]));
  });

  test("a revision that luff install made has moved", async () => {
    await kubernetes.apply(await network.hub.run([...LUFF, "install", "--offline", "--revision", "luff"]));
    expect(await answer(viewer, "--revision", "default")).toMatchObject({ verdict: "no" });
    expect(await answer(kubernetes.kubeconfig, "--revision", "luff")).toMatchObject({ verdict: "moved", found: [] });
  });

  describe.skipIf(!HAS_CHARTS)("with Istio's own charts (needs an ISTIO_SRC that has them)", () => {
    const install = async (chart, ...values) => {
      const flags = ["global.tag=1.31.0", "global.hub=r.test", ...values].flatMap((it) => ["--set", it]);
      const text = await network.hub.run(["helm", "template", join(CHARTS, chart), "-n", "istio-system", ...flags]);
      // Their webhooks lead nowhere here, and would refuse later writes.
      await kubernetes.apply(
        text.replaceAll("failurePolicy: Fail", "failurePolicy: Ignore"),
        "--server-side",
        "--force-conflicts",
      );
    };

    beforeAll(() => kubernetes.kubectl("delete", "pods", "--all", "-n", "shop", "--force"));

    test.each([
      ["stock", [], "yes", []],
      ["ambient", ["profile=ambient"], "yes", ["info move-carry-over PILOT_ENABLE_AMBIENT"]],
      [
        "older",
        ["compatibilityVersion=1.29"],
        "with-differences",
        [
          "warning move-setting-ignored PILOT_AUTO_SEND_UNHEALTHY_ENDPOINTS",
          "warning move-setting-ignored PILOT_ENABLE_STRICT_GATEWAY_MERGING",
          "warning move-setting-ignored PILOT_SIDECAR_PICK_BEST_SERVICE_NAMESPACE",
        ],
      ],
      ["external", ["global.externalIstiod=true"], "no", ["error move-setting-ignored EXTERNAL_ISTIOD"]],
      [
        "custom",
        ["sidecarInjectorWebhook.templates.sidecar=mine"],
        "no",
        ["error move-custom-template data.config.templates.sidecar"],
      ],
      [
        "remote",
        ["profile=remote", "global.remotePilotAddress=192.0.2.1"],
        "no",
        ["error move-remote-istiod istiod-remote"],
      ],
    ])("the revision %s", async (revision, values, verdict, found) => {
      await install("istio-control/istio-discovery", `revision=${revision}`, ...values);
      expect(await answer(kubernetes.kubeconfig, "--revision", revision)).toMatchObject({ verdict, found });
    });

    test("the CNI plugin and ztunnel are named", async () => {
      await install("istio-cni", "profile=ambient");
      await install("ztunnel", "tag=1.31.0", "hub=r.test");
      expect((await answer(kubernetes.kubeconfig, "--revision", "stock")).found).toEqual([
        "info move-cni istio-cni-node",
        "info move-ztunnel ztunnel",
      ]);
    });
  });
});
