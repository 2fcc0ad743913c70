/** Luff beside what istiod leaves in a cluster. `migration.test.ts` has the real one. */
import { afterAll, assert, beforeAll, describe, expect, test } from "vitest";
import { eventually, LUFF, Network, Replica } from "./harness/index.ts";
import * as cluster from "./revisions/cluster.ts";
import { API, entry, gateway, ingress, namespace, object, policy, rev, route, SYSTEM } from "./revisions/cluster.ts";

const ROOTS = "istio-ca-root-cert";

/** Luff alone would add an IPv6 address. */
const HALF_SERVED = { addresses: [{ host: "old.served.test", value: "240.240.0.1" }] };

/** istiod's locks. It runs for as long as they are renewed. */
function locks(leaseDurationSeconds) {
  const record = { holderIdentity: "istiod-0", leaseDurationSeconds };
  const annotations = {
    "control-plane.alpha.kubernetes.io/leader": JSON.stringify({ ...record, holderKey: "default" }),
  };
  return [
    ...["istio-namespace-controller-election", "istio-ip-autoallocate", "istio-leader"].map((name) =>
      object("v1", "ConfigMap", "/", { metadata: { name, namespace: SYSTEM, annotations } }),
    ),
    ...["istio-status-leader", "istio-gateway-status-leader-default"].map((name) =>
      object("coordination.k8s.io/v1", "Lease", `${SYSTEM}/${name}`, { spec: record }),
    ),
  ];
}

/** Of a revision that was uninstalled long ago. It must never count as running. */
const RELIC = object("coordination.k8s.io/v1", "Lease", `${SYSTEM}/istio-gateway-deployment-1-20`, {
  spec: { holderIdentity: "istiod-1-20", leaseDurationSeconds: 300, renewTime: "2020-01-01T00:00:00.000000Z" },
});

const service = (name, labels) =>
  object("v1", "Service", `${SYSTEM}/${name}`, { spec: { ports: [{ port: 15012 }] } }, labels);

describe.skipIf(!process.env.GATEWAY_API_SRC)("a revision beside istiod's locks (needs GATEWAY_API_SRC)", () => {
  let network, kubernetes, luff;

  const once = (kind, path, check) => cluster.once(kubernetes, kind, path, check);
  const writes = () => cluster.writes(kubernetes).map((it) => it.replace("luff-luff ", ""));
  const wrote = (...wanted) => eventually(() => expect(writes()).toEqual(expect.arrayContaining(wanted)));
  const stands = (standing) =>
    eventually(() => expect(luff.logged("revisions changed").at(-1)).toMatchObject(standing));
  const asIstiod = (objects) =>
    kubernetes.apply(objects, "--server-side", "--force-conflicts", "--field-manager=pilot-discovery");
  const setStatus = (kind, name, status) =>
    kubernetes.kubectl(
      "patch",
      kind,
      name,
      "-n",
      "old",
      "--subresource=status",
      "--type=merge",
      "-p",
      JSON.stringify({ status }),
    );
  const machines = () => kubernetes.kubectl("get", "workloadentries", "-A", "-o=jsonpath={.items[*].metadata.name}");
  const rootsIn = (space, text) => object("v1", "ConfigMap", `${space}/${ROOTS}`, { data: { "root-cert.pem": text } });

  /** Each of Luff's queues keeps its order, so what it would have written before this has been written. */
  async function flush(name) {
    await kubernetes.apply([namespace(name, rev("luff")), gateway(`${name}/last`)]);
    await wrote(`gateways/status ${name}/last`, `deployments ${name}/last-istio`, `configmaps ${name}/${ROOTS}`);
  }

  const ISTIODS = [
    "gatewayclasses/status /istio",
    "ingresses/status old/door",
    "authorizationpolicies/status old/open",
    "gateways/status old/gate",
    "httproutes/status old/way",
    "deployments old/gate-istio",
  ];

  beforeAll(async () => {
    network = new Network();
    await network.start();
    kubernetes = await cluster.startAudited(network.hub);
    await kubernetes.installLuffCrds();
    await kubernetes.apply([
      ...locks(300),
      RELIC,
      service("istiod", rev("default")),
      cluster.INGRESS_SERVICE,
      namespace("old", { "istio.io/dataplane-mode": "ambient" }),
      namespace("new", rev("luff")),
      entry("old/served"),
      entry("new/unseen"),
      gateway("old/gate"),
      route("old/way", "gate"),
      ingress("old/door"),
      policy("old/open", {}),
      gateway("old/lone", rev("luff")),
      gateway("old/tagged", rev("prod")),
      policy("old/ours", {}, rev("luff")),
      gateway("new/gate"),
      route("new/way", "gate"),
      gateway("new/held", rev("default")),
    ]);
    await setStatus("serviceentry", "served", HALF_SERVED);
    await kubernetes.apply(await network.hub.run([...LUFF, "install", "--offline", "--revision=luff"]));
    luff = new Replica(network.hub, await cluster.kubeconfigOf(kubernetes, "luff-luff"), [
      "--revision=luff",
      "--registration-grace=1",
    ]);
    await luff.start();
  });
  afterAll(() => network?.close());

  const types = ({ status }) => status.conditions.map(({ type }) => type).sort();

  test("it writes what chooses it, down to one gateway, and nothing of istiod's", async () => {
    await wrote("gateways/status old/lone", "deployments old/lone-istio", "gateways/status new/gate");
    await wrote("httproutes/status new/way");
    await once("authorizationpolicy", "old/ours", (it) => expect(types(it)).toContain("ZtunnelAccepted"));
    await once("authorizationpolicy", "old/open", (it) => expect(types(it)).toEqual(["LuffAccepted-luff"]));
    await flush("first");
    const untouched = [
      ...ISTIODS,
      "gateways/status old/tagged",
      "gateways/status new/held",
      "deployments new/held-istio",
    ];
    expect(writes().filter((it) => untouched.includes(it))).toEqual(["authorizationpolicies/status old/open"]);
  });

  test("a root that istiod wrote stays, and one that anyone else changed is put back", async () => {
    const { data } = await cluster.read(kubernetes, "configmap", `old/${ROOTS}`);
    const saved = `# Our root\n${data["root-cert.pem"]}`.replaceAll("\n", "\r\n");
    await asIstiod([rootsIn("old", saved), rootsIn("default", "another")]);
    await eventually(() => assert.match(luff.log.join("\n"), /default\/istio-ca-root-cert.*istiod publishes this/));
    await kubernetes.apply([rootsIn("new", "mistake")]);
    await once("configmap", `new/${ROOTS}`, (it) => expect(it.data).toEqual(data));
    const times = (space) => writes().filter((it) => it === `configmaps ${space}/${ROOTS}`).length;
    expect([times("old"), times("default")]).toEqual([1, 1]);
  });

  test("a VM's entry never looks leaked to istiod, and istiod's own are left to it", async () => {
    const annotations = {
      "istio.io/autoRegistrationGroup": "till",
      "istio.io/workloadController": "istiod-0",
      "istio.io/disconnectedAt": "2020-01-01T00:00:00Z",
    };
    const metadata = { name: "theirs", namespace: "old", annotations };
    await kubernetes.apply([
      object("networking.istio.io/v1", "WorkloadEntry", "/", { metadata, spec: { address: "192.0.2.2" } }),
    ]);
    const machine = await cluster.connectMachine(kubernetes, luff);
    const stamp = ["workloadentry", "till-192.0.2.1", "-n", "old", "istio.io/connectedAt=2020-01-01T00:00:00Z"];
    await eventually(() => kubernetes.kubectl("annotate", "--overwrite", ...stamp));
    await once("workloadentry", "old/till-192.0.2.1", ({ metadata }) =>
      expect(metadata.annotations["istio.io/connectedAt"]).not.toMatch(/^2020/),
    );
    await machine.stop();
    await eventually(async () => expect(await machines()).toBe("theirs"));
  });

  test("a tag or a namespace's label hands resources over", async () => {
    await kubernetes.apply([namespace("late"), gateway("late/gate")]);
    await kubernetes.apply([service("istiod-revision-tag-prod", { ...rev("luff"), "istio.io/tag": "prod" })]);
    await wrote("gateways/status old/tagged", "deployments old/tagged-istio");
    expect(writes()).not.toContain("gateways/status late/gate");
    await kubernetes.kubectl("label", "namespace", "late", "istio.io/rev=prod");
    await wrote("gateways/status late/gate", "deployments late/gate-istio");
  });

  test("it gives addresses only to a host that istiod has left without", async () => {
    await once("serviceentry", "new/unseen", (it) => expect(it.status.addresses).toHaveLength(2));
    await once("serviceentry", "old/served", (it) => expect(it.status).toMatchObject(HALF_SERVED));
  });

  test("when istiod dies it does the shared work, but leaves istiod's gateways", async () => {
    await kubernetes.apply(locks(1));
    await stands({ istiods: [], leftToIstiod: [], defaultRevision: "default" });
    await wrote("gatewayclasses/status /istio", "ingresses/status old/door");
    await once("authorizationpolicy", "old/open", (it) => expect(types(it)).toContain("ZtunnelAccepted"));
    await once("configmap", `default/${ROOTS}`, (it) => expect(it.data["root-cert.pem"]).toMatch(/^-----BEGIN/));
    await once("serviceentry", "old/served", (it) => expect(it.status.addresses).toHaveLength(2));
    await eventually(async () => expect(await machines()).toBe(""));
    await flush("second");
    expect(writes().filter((it) => ISTIODS.slice(3).includes(it))).toEqual([]);
  });

  test("once istiod is uninstalled it has those too, until istiod comes back", async () => {
    await kubernetes.kubectl("delete", "service", "istiod", "-n", SYSTEM);
    await wrote(...ISTIODS);
    await kubernetes.apply(locks(300));
    await stands({ istiods: ["default"], leftToIstiod: ["addresses", "ambient", "ingress", "roots"] });
    await flush("third");
    const before = writes().length;
    await setStatus("ingress", "door", { loadBalancer: null });
    await setStatus(`gateways.${API}`, "gate", { listeners: null });
    await flush("fourth");
    expect(
      writes()
        .slice(before)
        .filter((it) => ISTIODS.includes(it)),
    ).toEqual([]);
    expect(writes().filter((it) => /istio-system\/istio-(.*-)?(leader|election|autoallocate)/.test(it))).toEqual([]);
  });
});
