import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { entry, namespace, policy, till, USE, waypoint } from "../ambient/binding-support.ts";
import { eventually, Network, Replica, startKubernetes } from "./harness/index.ts";

const { GATEWAY_API_SRC = "", ISTIO_SRC } = process.env;
const API = "gateway.networking.k8s.io";
const GATEWAYS = `gateways.${API}`;
const BOUND = "istio.io/WaypointBound";
const THEIRS = {
  type: "example.com/Ready",
  status: "True",
  reason: "Ready",
  message: "",
  lastTransitionTime: "2020-01-01T00:00:00Z",
};

describe.skipIf(!GATEWAY_API_SRC || !ISTIO_SRC)("waypoints in a cluster (needs GATEWAY_API_SRC and ISTIO_SRC)", () => {
  let network, kubernetes, luff;

  const inShop = (...args) => kubernetes.kubectl(...args, "-n", "shop");
  const statusOf = async (kind, name) => JSON.parse(await inShop("get", kind, name, "-o", "json")).status;
  const patchStatus = (kind, name, status) =>
    inShop("patch", kind, name, "--subresource=status", "--type=merge", "-p", JSON.stringify({ status }));
  const says = (kind, name, expected) =>
    eventually(async () => {
      const { conditions = [] } = await statusOf(kind, name);
      expect(Object.fromEntries(conditions.map((it) => [it.type, `${it.status} ${it.reason}`]))).toEqual(expected);
    });
  const tillSays = (bound?) => says("service", "till", { [THEIRS.type]: "True Ready", [BOUND]: bound });
  const guardSays = (accepted?) =>
    says("authorizationpolicy", "guard", { LuffAccepted: "True Accepted", WaypointAccepted: accepted });

  beforeAll(async () => {
    network = new Network();
    await network.start();
    kubernetes = await startKubernetes(network.hub);
    const crd = (plural) => `--filename=${join(GATEWAY_API_SRC, `config/crd/standard/${API}_${plural}.yaml`)}`;
    await kubernetes.kubectl("create", crd("gateways"), crd("gatewayclasses"));
    await kubernetes.installIstioCrds();
    luff = new Replica(network.hub, await kubernetes.admitLuff());
    const guard = policy('targetRefs: [{ group: "", kind: Service, name: till }]');
    const far = entry("hosts: [far.test], resolution: DNS");
    await kubernetes.apply([namespace("shop", `${USE}: gate`), till(), far, guard].join("\n---\n"));
    await patchStatus("service", "till", { conditions: [THEIRS, { ...THEIRS, type: BOUND }] });
    await luff.start();
  });
  afterAll(() => network?.close());

  test("until the mesh is ambient, a stale condition goes and none comes", async () => {
    await Promise.all([tillSays(), guardSays()]);
    await eventually(() => kubernetes.kubectl("get", "gatewayclass", "istio", "istio-remote"));
    expect(await kubernetes.kubectl("get", "gatewayclasses", "-o", "name")).not.toContain("waypoint");
  });

  test("a service is bound once its waypoint has a pod, beside what others wrote", async () => {
    const manifests = waypoint("shop/gate", 1).map((it) => it.replace("{ name: app }", "{ name: app, image: none }"));
    // Its own Service comes first, or Luff would deploy one.
    await kubernetes.apply(manifests.toReversed().join("\n---\n"));
    await Promise.all([tillSays("False WaypointIsNotReady"), guardSays("False AncestorNotBound")]);
    const ready = { phase: "Running", podIP: "10.1.9.1", conditions: [{ type: "Ready", status: "True" }] };
    await patchStatus("pod", "gate", ready);
    await Promise.all([
      tillSays("True WaypointAccepted"),
      guardSays("True Accepted"),
      says("serviceentry", "far", { LuffAccepted: "True Accepted", [BOUND]: "True WaypointAccepted" }),
      eventually(async () => expect((await statusOf("serviceentry", "far")).addresses).toHaveLength(2)),
      eventually(async () => expect((await statusOf(GATEWAYS, "gate")).addresses).toHaveLength(2)),
      says("gatewayclass", "istio-waypoint", { Accepted: "True Accepted" }),
    ]);
    expect((await statusOf("service", "till")).conditions[0]).toEqual(THEIRS);
  });

  test("it stays bound when the waypoint loses its pod", async () => {
    await inShop("delete", "pod", "gate");
    const idle = {
      Accepted: "True Accepted",
      Programmed: "False AddressNotAssigned",
      ResolvedRefs: "True ResolvedRefs",
    };
    await says(GATEWAYS, "gate", idle);
    expect((await statusOf(GATEWAYS, "gate")).addresses).toHaveLength(2);
    await inShop("create", "service", "clusterip", "late", "--tcp=80");
    await says("service", "late", { [BOUND]: "True WaypointAccepted" });
  });

  test("a policy without targets is ztunnel's, and a service that opts out loses its condition", async () => {
    await kubernetes.apply([policy("action: ALLOW"), till(`${USE}: none`)].join("\n---\n"));
    await says("authorizationpolicy", "guard", { LuffAccepted: "True Accepted", ZtunnelAccepted: "True Accepted" });
    await tillSays();
    const { conditions } = await statusOf("authorizationpolicy", "guard");
    expect(conditions.map((it) => it.observedGeneration)).toEqual([2, 2]);
    expect([...luff.logged("write failed"), ...luff.logged("another controller keeps changing this status")]).toEqual(
      [],
    );
  });
});
