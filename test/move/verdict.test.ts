import { describe, expect, test } from "vitest";
import { SETTINGS } from "../../adapters/node/cli/discovery-settings.ts";
import { HOMES, injector, object, pod } from "./cases.ts";
import { istiod, moveOf, objectsIn } from "./support.ts";

const under = (options, text = HOMES, more?) => moveOf([...objectsIn(text), istiod(options)], more);

describe("the verdict", () => {
  test("is yes, with nothing to say, for a stock installation", () => {
    expect(under({}, HOMES + pod("web"))).toMatchObject({ verdict: "yes", lines: [] });
  });

  test("goes by the gravest finding", () => {
    const [difference, blocker] = [{ PILOT_TRACE_SAMPLING: "50" }, { PILOT_ENABLE_QUIC_LISTENERS: "true" }];
    const unread = [{ what: "configmaps/istio-sidecar-injector", hides: "the injector" }];
    expect(under({ env: difference })).toMatchObject({ verdict: "with-differences", differences: 1 });
    expect(under({ env: difference }, HOMES, { unread })).toMatchObject({
      verdict: "unknown",
      gaps: 1,
      differences: 1,
    });
    expect(under({ env: blocker }, HOMES, { unread })).toMatchObject({ verdict: "no", blockers: 1, gaps: 1 });
  });

  test("is not yes where no istiod was found", () => {
    expect(moveOf(objectsIn(HOMES))).toMatchObject({ verdict: "unknown", codes: ["move-no-istiod"] });
  });

  test.each([{ labels: { "app.kubernetes.io/name": "luff" } }, { image: "r.test/luff:1" }])(
    "is moved for a revision that Luff runs: %j",
    (luff) => {
      const objects = [istiod(), istiod({ revision: "next", env: { PILOT_HTTP10: "1" }, ...luff })];
      expect(moveOf(objects, { revision: "next" })).toMatchObject({ verdict: "moved", codes: ["move-other-revision"] });
      expect(moveOf(objects)).toMatchObject({ verdict: "yes", codes: [] });
    },
  );

  test("leaves out what an annotation suppresses, and only under the move's own code", () => {
    const suppressing = (code) =>
      object(
        "WasmPlugin",
        "shop/a",
        "spec: { url: 'oci://r.test/a', verificationKey: a }",
        `annotations: { galley.istio.io/analyze-suppress: ${code} }`,
      );
    const verdicts = ["unsupported", "move-unsupported"].map((code) => under({}, suppressing(code)).verdict);
    expect(verdicts).toEqual(["with-differences", "yes"]);
  });
});

describe("istiod's settings", () => {
  test("each that would stop luff discovery is a blocker", () => {
    const stopping = Object.keys(SETTINGS).filter((name) => SETTINGS[name].type === "stops" && /^[-A-Z]/.test(name));
    const passed = stopping.filter((name) => {
      const env = { PILOT_ENABLE_AMBIENT: "true" };
      const given = name.startsWith("-") ? { env, args: [name, "x"] } : { env: { ...env, [name]: "x" } };
      return !under(given).lines.some((line) => line.startsWith(`error move-setting-refused`) && line.includes(name));
    });
    expect([stopping.length > 20, passed]).toEqual([true, []]);
  });

  test("one that Luff has never heard of is reported, without its value", () => {
    const { lines } = under({ env: { PILOT_NEW_IDEA: "hunter2", TZ: "UTC" }, args: ["--newIdea=hunter2"] });
    expect(lines).toEqual([
      expect.stringMatching(/^error move-setting-refused .* --newIdea: Luff has no such flag/),
      expect.stringMatching(/^warning move-setting-ignored .* PILOT_NEW_IDEA: /),
    ]);
    expect(lines.join()).not.toContain("hunter2");
  });

  test("come from ConfigMaps and other variables as the kubelet has them", () => {
    const tuning = object(
      "ConfigMap",
      "istio-system/tuning",
      "data: { HTTP10: 'true', ENABLE_QUIC_LISTENERS: 'true', tls: '1.3' }",
    );
    const env = { PILOT_ENABLE_QUIC_LISTENERS: "false", FLOOR: { configMapKeyRef: { name: "tuning", key: "tls" } } };
    const envFrom = [{ prefix: "PILOT_", configMapRef: { name: "tuning" } }, { secretRef: { name: "more" } }];
    const { lines } = under({ env, envFrom, args: ["--tls-min-version=$(FLOOR)"] }, tuning);
    expect(lines.filter((line) => !line.includes("PILOT_tls"))).toEqual([
      expect.stringMatching(/^warning move-unread .*the Secret more/),
      expect.stringContaining("--tls-min-version: Luff's TLS port would accept TLS 1.2"),
      expect.stringContaining("PILOT_HTTP10"),
    ]);
  });

  test.each([
    [{}, object("Secret", "istio-system/istiod-tls", ""), "--tlsCertFile"],
    [{}, object("Secret", "istio-system/istio-kubeconfig", ""), "reads its resources from another cluster"],
    [{ mounts: ["/etc/istio/config"] }, HOMES, "mounts /etc/istio/config"],
    [{ mounts: ["/var/lib/istio/inject/config"] }, HOMES, "mounts /var/lib/istio/inject"],
    [{ mounts: ["/cacerts"] }, HOMES, "NODE_EXTRA_CA_CERTS"],
    [{ args: ["--meshConfig=/mine"] }, HOMES, "--meshConfig"],
    [{ env: { EXTERNAL_ISTIOD: "true" } }, HOMES, "for other clusters"],
  ])("%j with what it mounts is a blocker", (options, text, says) => {
    expect(under(options, text)).toMatchObject({ verdict: "no", lines: [expect.stringContaining(says)] });
  });
});

describe("workloads", () => {
  const CUSTOM = injector("config: '{ templates: { spire: mine }, aliases: { mine: [sidecar, spire] } }'");

  test("a template of the operator's blocks only once something uses it", () => {
    const job = `---\n{ apiVersion: batch/v1, kind: CronJob, metadata: { name: nightly, namespace: shop }, spec: { jobTemplate: { spec: { template: { metadata: { annotations: { inject.istio.io/templates: mine } } } } } } }`;
    expect(under({}, HOMES + CUSTOM)).toMatchObject({ verdict: "yes", lines: [expect.stringContaining("not in use")] });
    expect(under({}, HOMES + CUSTOM + job)).toMatchObject({
      verdict: "no",
      lines: [expect.stringContaining("used by CronJob shop/nightly")],
    });
  });

  test("that share a finding are reported once, and replicas count as one", () => {
    const pods = objectsIn(["a-1", "a-2", "b-1"].map((name) => pod(name, { image: "proxyv2:1.20.0" })).join("")).map(
      (it) => {
        const ownerReferences = [{ kind: "ReplicaSet", name: it.metadata.name[0], controller: true }];
        return { ...it, metadata: { ...it.metadata, ownerReferences } };
      },
    );
    expect(moveOf([...objectsIn(HOMES), ...pods, istiod()]).lines).toEqual([
      expect.stringContaining("Pod shop/a-1: has a proxy of Istio 1.20 (2 workloads)"),
    ]);
  });
});
