import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { API, configMapOf, gatewayOf, waypointOf, WEB, withParameters } from "../deployer/support.ts";
import { eventually, Network, Replica } from "./harness/index.ts";
import * as cluster from "./revisions/cluster.ts";
import { namespace, object, SYSTEM } from "./revisions/cluster.ts";
import { admitInstalled } from "./revisions/privileges.ts";

const { GATEWAY_API_SRC } = process.env;
const GATEWAYS = `gateways.${API}`;

describe.skipIf(!GATEWAY_API_SRC)("deploying gateways (needs GATEWAY_API_SRC)", () => {
  let network, kubernetes, luff;

  const inEdge = (...args) => kubernetes.kubectl(...args, "-n", "edge");
  const once = (kind, name, check?) => cluster.once(kubernetes, kind, `edge/${name}`, check ?? (() => {}));
  const patch = (kind, name, body, ...flags) =>
    inEdge("patch", kind, name, "--type=merge", "-p", JSON.stringify(body), ...flags);
  const namesOf = async (kinds, gateway) =>
    (await inEdge("get", kinds, "-l", `${API}/gateway-name=${gateway}`, "-o", "name")).split("\n").slice(0, -1);
  const says = (name, type, reason, text = "") =>
    once(GATEWAYS, name, ({ status }) =>
      expect(status.conditions).toContainEqual(
        expect.objectContaining({ type, reason, message: expect.stringContaining(text) }),
      ),
    );
  const writesTo = (pattern) => cluster.writes(kubernetes).filter((it) => it.startsWith("luff ") && pattern.test(it));

  async function start(repair) {
    await luff?.stop("SIGTERM");
    luff = new Replica(network.hub, await admitInstalled(kubernetes, `--set=podRepair=${repair}`), [
      `--repair-pods=${repair}`,
    ]);
    await luff.start();
  }

  beforeAll(async () => {
    network = new Network();
    await network.start();
    kubernetes = await cluster.startAudited(network.hub);
    await kubernetes.kubectl("create", "-f", join(GATEWAY_API_SRC!, `config/crd/standard/${API}_listenersets.yaml`));
    await kubernetes.apply([namespace("edge")]);
    // Started before the CRDs, it would take half a minute to notice them.
    const alone = ["--leader-elect=false", "--secure-port=0", `--kubeconfig=${kubernetes.kubeconfig}`];
    network.hub.spawn(["kube-controller-manager", ...alone, "--controllers=garbagecollector"]);
    await start("label");
  });
  afterAll(() => network?.close());

  test("a Gateway gets its objects, and is programmed once a pod of theirs runs", async () => {
    const infrastructure = { labels: { team: "red" }, annotations: { "networking.istio.io/note": 'a "b"\n{{ c }}' } };
    const annotations = { "networking.istio.io/service-type": "ClusterIP" };
    const allowedListeners = { namespaces: { from: "Same" } };
    await kubernetes.apply([
      gatewayOf({ infrastructure, allowedListeners }, { annotations }),
      waypointOf({}, { name: "way" }),
    ]);
    const { metadata } = await says("door", "Programmed", "AddressNotAssigned");
    const made = await Promise.all(["serviceaccount", "service", "deployment"].map((kind) => once(kind, "door-istio")));
    for (const each of made)
      expect(each.metadata).toMatchObject({
        ...infrastructure,
        ownerReferences: [{ kind: "Gateway", uid: metadata.uid }],
      });
    const { template } = made[2].spec;
    expect(template.metadata).toMatchObject(infrastructure);
    await kubernetes.apply([
      {
        apiVersion: "v1",
        kind: "Pod",
        ...template,
        metadata: { ...template.metadata, name: "door", namespace: "edge" },
      },
    ]);
    const status = { phase: "Running", podIP: "10.1.9.1", conditions: [{ type: "Ready", status: "True" }] };
    await patch("pod", "door", { status }, "--subresource=status");
    expect((await says("door", "Programmed", "Programmed")).status.addresses).toEqual([
      { type: "Hostname", value: "door-istio.edge.svc.cluster.local" },
    ]);
    await once("service", "way", ({ spec }) =>
      expect(spec).toMatchObject({ type: "ClusterIP", ports: [{ port: 15021 }, { port: 15008 }] }),
    );
    expect(writesTo(/ (deployments|services|serviceaccounts) edge\/door-istio/)).toHaveLength(3);
  });

  test("drift is put right, and what others own is kept", async () => {
    const { spec } = await once("deployment", "door-istio");
    await inEdge("scale", "deployment/door-istio", "--replicas=3");
    await inEdge("set", "image", "deployment/door-istio", "istio-proxy=other");
    await once("deployment", "door-istio", (it) => expect(it.spec).toEqual({ ...spec, replicas: 3 }));
    await inEdge("delete", "serviceaccount", "door-istio");
    await once("serviceaccount", "door-istio");
  });

  test("ports follow listeners and ListenerSets, and the pods follow the injector's values", async () => {
    const set = object(`${API}/v1`, "ListenerSet", "edge/more", {
      spec: { parentRef: { name: "door" }, listeners: [{ ...WEB, port: 81 }] },
    });
    await patch(GATEWAYS, "door", { spec: { listeners: [{ ...WEB, port: 8080 }] } });
    const values = JSON.stringify({ global: { hub: "example.test", tag: "next" } });
    await kubernetes.apply([set, configMapOf({ values }, { name: "istio-sidecar-injector", namespace: SYSTEM })]);
    await once("service", "door-istio", ({ spec }) =>
      expect(spec.ports.map(({ port }) => port)).toEqual([15021, 8080, 81]),
    );
    await once("deployment", "way", ({ spec }) =>
      expect(spec.template.spec.containers[0].image).toBe("example.test/proxyv2:next"),
    );
  });

  test("parameters shape it, and bad ones are named in its status and change nothing", async () => {
    await kubernetes.apply([gatewayOf(withParameters(), { name: "side" })]);
    await says("side", "Accepted", "InvalidParameters", "ConfigMap edge/options does not exist");
    expect(await namesOf("sa,deploy,svc", "side")).toEqual([]);
    const labels = { "gateway.istio.io/defaults-for-class": "istio" };
    await kubernetes.apply([
      configMapOf({ deployment: "spec: { minReadySeconds: 7 }" }, { namespace: SYSTEM, labels }),
      configMapOf({
        horizontalPodAutoscaler: "spec: { maxReplicas: 5 }",
        podDisruptionBudget: "spec: { minAvailable: 1 }",
      }),
    ]);
    await says("side", "Accepted", "Accepted");
    await once("hpa", "side-istio", ({ spec }) => expect(spec.maxReplicas).toBe(5));
    const { spec } = await once("deployment", "side-istio", (it) => expect(it.spec.minReadySeconds).toBe(7));
    await kubernetes.apply([configMapOf({ deployment: "spec: { replica: 2 }" })]);
    await says("side", "Programmed", "Invalid", ".spec.replica");
    expect((await once("deployment", "side-istio")).spec).toEqual(spec);
    expect(await namesOf("hpa,pdb", "side")).toHaveLength(2);
    await kubernetes.apply([configMapOf({})]);
    await eventually(async () => expect(await namesOf("hpa,pdb", "side")).toEqual([]));
    await kubernetes.apply([configMapOf({ servise: "" })]);
    await says("side", "Accepted", "InvalidParameters", 'did you mean "service"?');
  });

  test("a name that is another's is never taken, until that has gone", async () => {
    const theirs = object(
      "v1",
      "Service",
      "edge/till",
      { spec: { ports: [{ port: 80 }] } },
      { "gateway.istio.io/managed": "by-hand" },
    );
    await kubernetes.apply([theirs, object("v1", "ServiceAccount", "edge/till"), waypointOf({}, { name: "till" })]);
    await says("till", "Programmed", "AddressNotAssigned", "Service till was not made for this Gateway");
    expect(writesTo(/ (deployments|services|serviceaccounts) edge\/till/)).toEqual([]);
    await inEdge("delete", "service", "till");
    await eventually(async () =>
      expect(await namesOf("sa,deploy,svc", "till")).toEqual(["deployment.apps/till", "service/till"]),
    );
  });

  test("a quota in its way is named, and is tried again", async () => {
    const hard = { "count/deployments.apps": "0" };
    await kubernetes.apply([object("v1", "ResourceQuota", "edge/none", { spec: { hard } })]);
    await patch("quota", "none", { status: { hard, used: hard } }, "--subresource=status");
    await eventually(() =>
      expect(inEdge("create", "deployment", "trial", "--image=none", "--dry-run=server")).rejects.toThrow(
        /exceeded quota/,
      ),
    );
    await kubernetes.apply([gatewayOf({}, { name: "late" })]);
    await says("late", "Programmed", "NoResources", "exceeded quota");
    await inEdge("delete", "quota", "none");
    await says("late", "Programmed", "AddressNotAssigned");
  });

  test("an apply that is meant to create does not overwrite what has appeared meanwhile", async () => {
    const late = {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "till", namespace: "edge", resourceVersion: "1" },
    };
    await expect(kubernetes.apply([late], "--server-side", "--force-conflicts")).rejects.toThrow(/has been modified/);
  });

  const broken = async (name, annotations = {}) => {
    const spec = {
      initContainers: [{ name: "istio-validation", image: "none" }],
      containers: [{ name: "app", image: "none" }],
    };
    const metadata = { name, namespace: "edge", annotations: { "sidecar.istio.io/status": "{}", ...annotations } };
    await kubernetes.apply([{ apiVersion: "v1", kind: "Pod", metadata, spec }]);
    const failing = { state: { waiting: {} }, lastState: { terminated: { exitCode: 126 } } };
    const initContainerStatuses = [
      { name: "istio-validation", image: "none", imageID: "", ready: false, restartCount: 1, ...failing },
    ];
    await patch("pod", name, { status: { initContainerStatuses } }, "--subresource=status");
  };
  const labelled = (name) =>
    once("pod", name, ({ metadata }) => expect(metadata.labels).toEqual({ "cni.istio.io/uninitialized": "true" }));

  test("a pod that failed validation is labelled once for its UID, and only by its own revision", async () => {
    await Promise.all([broken("theirs", { "istio.io/rev": "canary" }), broken("first")]);
    await labelled("first");
    await inEdge("label", "pod", "first", "cni.istio.io/uninitialized-");
    await broken("second");
    await labelled("second");
    expect(writesTo(/ pods/)).toEqual(["luff pods/status edge/first", "luff pods/status edge/second"]);
    await inEdge("delete", "pod", "first");
    await broken("first");
    await labelled("first");
  });

  test("the next leader changes no object and no status, and may delete broken pods", async () => {
    const versions = () =>
      inEdge("get", `sa,deploy,svc,${GATEWAYS}`, "-o=jsonpath={.items[*].metadata.resourceVersion}");
    const before = await versions();
    const applies = () => writesTo(/ services edge\/way$/).length;
    const earlier = applies();
    await start("delete");
    await eventually(async () => expect(await inEdge("get", "pods", "-o", "name")).toBe("pod/door\npod/theirs\n"));
    await eventually(() => expect(applies()).toBe(earlier + 1));
    expect(await versions()).toBe(before);
    await eventually(async () =>
      expect(await inEdge("get", "events", "-o=jsonpath={.items[*].reason}")).toMatch(
        /^(?=.*LabelBrokenPod)(?=.*DeleteBrokenPod)/,
      ),
    );
  });

  test("its objects go with the Gateway, even in the foreground", async () => {
    await inEdge("delete", GATEWAYS, "way", "--cascade=foreground");
    expect(await namesOf("sa,deploy,svc", "way")).toEqual([]);
  });
});
