import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually, LUFF, Network, REPOSITORY, startKubernetes } from "./harness/index.ts";

const { ISTIO_SRC = "" } = process.env;
const SHOP = join(REPOSITORY, "examples/shop");
const CASES = join(REPOSITORY, "examples/cases/shop.yaml");

/** The CRD accepts the invalid policy. The gateway runs in another namespace, which lacks its second Secret. */
const SECURED = `
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: invalid, namespace: shop }
spec:
  selector: { matchLabels: { app: stock-db } }
  rules: [{ when: [{ key: no.such.key, values: [a] }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: edge, namespace: shop }
spec: { hosts: ["*"], gateways: [edge], http: [{ route: [{ destination: { host: catalog } }] }] }
---
apiVersion: v1
kind: Pod
metadata: { name: gateway, namespace: default, labels: { istio: ingressgateway } }
spec: { containers: [{ name: istio-proxy, image: proxy }] }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge, namespace: shop }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { name: a, number: 443, protocol: HTTPS }, hosts: [a.example], tls: { mode: SIMPLE, credentialName: present } }
    - { port: { name: b, number: 443, protocol: HTTPS }, hosts: [b.example], tls: { mode: SIMPLE, credentialName: absent } }
`;

const KINDS = "services,pods,virtualservices,destinationrules,serviceentries,sidecars";

describe.skipIf(!ISTIO_SRC)("what a real API server gives back (needs ISTIO_SRC)", () => {
  let network, kubernetes, kubectl, auditLog;

  beforeAll(async () => {
    network = new Network();
    await network.start();
    const policy = join(network.folder, "audit-policy.json");
    const rules = [{ level: "RequestResponse", userGroups: ["system:serviceaccounts"] }];
    writeFileSync(policy, JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
    auditLog = join(network.folder, "audit.log");
    const flags = [`--audit-policy-file=${policy}`, `--audit-log-path=${auditLog}`];
    kubernetes = await startKubernetes(network.hub, { flags });
    ({ kubectl } = kubernetes);
    await kubernetes.installIstioCrds();
    await kubectl("create", "namespace", "shop");
    // A new CRD is served a moment after it is created.
    await eventually(() => kubectl("apply", "-f", SHOP));
    await kubectl("apply", "--server-side", "--force-conflicts", "--subresource=status", "-f", join(SHOP, "pods.yaml"));
    // As the injector would. A pod that has been admitted without it has no sidecar.
    await kubectl("annotate", "pods", "--all", "-n", "shop", "sidecar.istio.io/status={}");
  });
  afterAll(() => network?.close());

  const render = async (path, proxy) =>
    JSON.parse(await network.hub.run([...LUFF, "render", "-f", path, "--proxy", proxy, "-o", "json"]));

  test.each([
    ["yaml", "shop/storefront"],
    ["json", "shop/checkout"],
  ])("as %s renders for %s as the original files do", async (format, proxy) => {
    const file = join(network.folder, `exported.${format}`);
    writeFileSync(file, await kubectl("get", KINDS, "-n", "shop", "-o", format, "--show-managed-fields"));
    const [exported, original] = await Promise.all([render(file, proxy), render(SHOP, proxy)]);
    expect(JSON.stringify(original.endpoints)).toContain("10.244.0.12");
    expect(exported).toEqual(original);
  });

  describe("with --kubeconfig", () => {
    async function account(name, ...roles) {
      await kubectl("create", "serviceaccount", name, "-n", "shop");
      for (const role of roles) {
        await kubectl(
          "create",
          "clusterrolebinding",
          `${name}-${role}`,
          "--clusterrole",
          role,
          "--serviceaccount",
          `shop:${name}`,
        );
      }
      return kubernetes.kubeconfigFor(name, { token: (await kubectl("create", "token", name, "-n", "shop")).trim() });
    }

    async function luff(kubeconfig, ...args) {
      const program = network.hub.spawn([...LUFF, ...args, "--kubeconfig", kubeconfig]);
      return { code: await program.exited, stdout: program.stdout, stderr: program.stderr };
    }

    const callsBy = (name) =>
      readFileSync(auditLog, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter(({ user, objectRef }) => objectRef && user.username === `system:serviceaccount:shop:${name}`);

    const entering = async (kubeconfig, host) =>
      JSON.parse(
        (await luff(kubeconfig, "explain", "--via", "default/gateway", `https://${host}/`, "-o", "json")).stdout,
      ).verdict;

    const aboutSecrets = async (kubeconfig) => {
      const { stdout, stderr } = await luff(kubeconfig, "check", "-o", "json");
      const messages = JSON.parse(stdout).diagnostics.map(({ message }) => message);
      return { stderr, missing: messages.flatMap((message) => /\b(?:absent|present)\b/.exec(message) ?? []) };
    };

    beforeAll(async () => {
      await kubernetes.apply(SECURED);
      await kubectl("apply", "-f", join(REPOSITORY, "deploy/viewer-rbac.yaml"));
      const data = ["--from-literal=tls.crt=hunter2", "--from-literal=tls.key=hunter2"];
      await kubectl("create", "secret", "generic", "present", "-n", "default", ...data);
      await kubectl("label", "pods", "--all", "-n", "shop", "security.istio.io/tlsMode=istio");
    });

    test("the viewer's role is enough, nothing but lists is asked for, and an invalid policy closes as it would", async () => {
      const viewer = await account("viewer", "luff-viewer");
      await eventually(async () =>
        expect(await luff(viewer, "test", CASES, "-q")).toMatchObject({ code: 0, stdout: "4 passed\n" }),
      );
      const { stdout, stderr } = await luff(
        viewer,
        "explain",
        "--from",
        "shop/checkout",
        "tcp://stock-db:5432",
        "-o",
        "json",
      );
      expect(JSON.parse(stdout).verdict).toBe("denied");
      expect(stderr).toMatch(/no ConfigMap istio-system\/istio[^]*AuthorizationPolicy shop\/invalid/);
      expect(await aboutSecrets(viewer)).toEqual({ missing: [], stderr: expect.stringContaining("taken to exist") });
      expect(await entering(viewer, "a.example")).toBe("allowed");
      expect(new Set(callsBy("viewer").map(({ verb }) => verb))).toEqual(new Set(["list"]));
    });

    test("diff sees no change in the files that were applied, and one in a policy that is not yet", async () => {
      const planner = await account("planner", "luff-viewer");
      const diff = async (path) => JSON.parse((await luff(planner, "diff", path, "-o", "json")).stdout);
      for (const file of ["services.yaml", "canary.yaml"]) {
        await eventually(async () =>
          expect(await diff(join(SHOP, file))).toMatchObject({ resources: [], proxies: [] }),
        );
      }
      const change = join(network.folder, "change.yaml");
      writeFileSync(change, SECURED.replace("{ when: [{ key: no.such.key, values: [a] }] }", "{}"));
      expect((await diff(change)).outcomes).toContainEqual(
        expect.objectContaining({ effect: "opened", host: "stock-db.shop.svc.cluster.local", port: 5432 }),
      );
      expect(new Set(callsBy("planner").map(({ verb }) => verb))).toEqual(new Set(["list"]));
    });

    test("a role that may list Secrets finds the missing one, and is sent no Secret's data", async () => {
      await kubectl("create", "clusterrole", "secrets", "--verb=list", "--resource=secrets");
      const auditor = await account("auditor", "luff-viewer", "secrets");
      await eventually(async () => expect((await aboutSecrets(auditor)).missing).toEqual(["absent"]));
      const verdicts = await Promise.all(["a.example", "b.example"].map((host) => entering(auditor, host)));
      expect(verdicts).toEqual(["allowed", "unreachable"]);
      const sent = await eventually(() => {
        const responses = callsBy("auditor").filter(({ objectRef }) => objectRef.resource === "secrets");
        const text = JSON.stringify(responses.map(({ responseObject }) => responseObject));
        expect(text).toContain('"present"');
        return text;
      });
      expect(sent).not.toContain(btoa("hunter2"));
    });

    test("a role that cannot see the policies gets no answer, and nor does a wrong token or context", async () => {
      const ask = (kubeconfig, ...flags) =>
        luff(kubeconfig, "explain", "--from", "shop/checkout", "http://catalog/", ...flags);
      const roleless = await account("blind");
      const [blind, stranger, lost, lostConsole] = await Promise.all([
        ask(roleless, "--context", "test"),
        ask(kubernetes.kubeconfigFor("stranger", { token: "wrong" })),
        ask(kubernetes.kubeconfig, "--context", "other"),
        luff(kubernetes.kubeconfig, "console", "--context", "other"),
      ]);
      const refused = (text) => ({ code: 1, stdout: "", stderr: expect.stringMatching(text) });
      expect(blind).toEqual(refused(/^error: .*may not list .*authorizationpolicies\.security\.istio\.io/));
      expect(blind.stderr).not.toContain("httproutes");
      expect(stranger).toEqual(refused(/^error: .* refused the kubeconfig's credentials\n$/));
      expect(lost).toEqual(refused(/has no context "other"\n$/));
      expect(lostConsole).toEqual(lost);
    });

    test("luff console lists the cluster again while a page watches it", async () => {
      const kubeconfig = await account("console", "luff-viewer");
      await eventually(async () => expect(await luff(kubeconfig, "test", CASES, "-q")).toMatchObject({ code: 0 }));
      const viewer = network.hub.spawn([...LUFF, "console", "--kubeconfig", kubeconfig, "--refresh", "0.1"]);
      await eventually(() => expect(viewer.stdout).toContain("\n"));
      const page = network.hub.spawn([process.execPath, join(import.meta.dirname, "console/watch.ts"), viewer.stdout]);
      await eventually(() => expect(page.stdout).toContain("service/shop/catalog"));
      await kubectl("create", "service", "clusterip", "late", "-n", "shop", "--tcp=80");
      await eventually(() => expect(page.stdout).toContain("service/shop/late"));
      expect(new Set(callsBy("console").map(({ verb }) => verb))).toEqual(new Set(["list"]));
    });
  });
});
