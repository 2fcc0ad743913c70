import { describe, expect, test } from "vitest";
import { eventually, useMesh, ZTUNNEL, type ZtunnelKind } from "./harness/index.ts";
import { ambient, nodeZtunnel, WAYPOINT } from "./scenarios/ambient.ts";
import { scenario, server } from "./scenarios/cast.ts";
import { ALICE, BOB, ECHO, expectSoon, peerAuthentication, PLAIN, resource } from "./scenarios/identity.ts";
import { spiffeId, table, V1 } from "./scenarios/identity.ts";

interface Run {
  readonly kind: ZtunnelKind;
  /** Each node's ztunnel asks for its pods' certificates. Otherwise each pod has a ztunnel and a token of its own. */
  readonly shared?: boolean;
  readonly edge?: boolean;
}

const RUNS: Run[] = [
  { kind: "stand-in" },
  { kind: "stand-in", shared: true, edge: true },
  { kind: "stock" },
  { kind: "stock", shared: true },
  { kind: "stock", shared: true, edge: true },
];

const to = "10.96.0.10";
const OPEN = { alice: "v1", bob: "v1", plain: "v1" };
const fromBob = { from: [{ source: { principals: ["cluster.local/ns/other/sa/bob"] } }] };
const DENY_BOB = resource("AuthorizationPolicy", "app/no-bob", { ...ECHO, action: "DENY", rules: [fromBob] });

for (const { kind, shared, edge } of RUNS) {
  const who = `${kind === "stock" ? "ztunnel (ZTUNNEL_BIN)" : "the stand-in"} for a ${shared ? "node" : "pod"}`;
  describe.skipIf(kind === "stock" && !ZTUNNEL)(`${who}, on ${edge ? "the Worker" : "luff serve"}`, () => {
    const nodes = shared ? [nodeZtunnel(1), nodeZtunnel(2)] : [];
    const members = [ambient(ALICE, kind, nodes[0]), ambient(BOB, kind, nodes[0]), ambient(V1, kind, nodes[1])];
    const [plain, v2] = [{ ...PLAIN, ports: [] }, server(2, { ready: false })];
    const mesh = useMesh({ files: [scenario("echo.yaml")], pods: [...members, ...nodes, plain, v2], edge });

    const applied = () => (edge ? mesh.edge.apply() : undefined);

    async function enforce(...policies: object[]) {
      mesh.luff.write("policies.yaml", policies.map((it) => JSON.stringify(it)).join("\n---\n"));
      await applied();
    }

    /** Nothing turns a cluster IP into a pod's for a pod outside the mesh. */
    const calls = { alice: ["alice", "http://echo", to], bob: ["bob", "http://echo", to] };
    const outcomes = () =>
      table({ ...calls, plain: ["plain", "http://echo:8080", V1.address] }, async ([from, url, address]) => {
        return (await mesh.host(from).request(url, { to: address })).outcome;
      });

    test("each gets its pods' certificates, and reaches a Service with only port 15008 open", async () => {
      const restore = await mesh.host("v1").drop("iifname eth0 tcp dport != 15008 tcp flags == syn");
      for (const from of ["alice", "bob"]) {
        expect((await mesh.host(from).request("http://echo", { to })).seen).toMatchObject({ host: "v1", port: 8080 });
      }
      const alice = mesh.host("alice");
      expect((await alice.request("tcp://echo:9000", { to })).seen).toMatchObject({ host: "v1", port: 9090 });
      expect((await alice.request("tcp://echo:3306", { to })).outcome).toBe("v1");
      expect((await alice.request(`h2c://${V1.address}:8081`)).outcome).toBe("v1");
      await restore();
      for (const pod of members) {
        expect((await mesh.ztunnel(pod.name).holds()).certificates).toContain(spiffeId(pod));
      }
      expect((await mesh.ztunnel("alice").holds()).certificates).not.toContain(spiffeId(V1));
    });

    test("a DENY policy blocks one identity, and STRICT mode blocks plaintext, each for as long as it lasts", async () => {
      expect(await outcomes()).toEqual(OPEN);
      await enforce(DENY_BOB);
      await expectSoon(outcomes, { ...OPEN, bob: "closed" });
      await enforce(peerAuthentication("app/default", "STRICT"));
      await expectSoon(outcomes, { ...OPEN, plain: "closed" });
      await enforce(
        peerAuthentication("app/echo", "STRICT", { ...ECHO, portLevelMtls: { 8080: { mode: "PERMISSIVE" } } }),
      );
      await expectSoon(outcomes, OPEN);
      expect((await mesh.host("plain").request(`http://${V1.address}:8081`)).outcome).toBe("closed");
    });

    test("after a restart it learns what changed meanwhile, and reaches a pod outside the mesh in plaintext", async () => {
      await enforce(DENY_BOB);
      await expectSoon(outcomes, { ...OPEN, bob: "closed" });
      await (edge ? mesh.edge.killWorker() : mesh.luff.stop("SIGKILL"));
      expect(await outcomes()).toEqual({ ...OPEN, bob: "closed" });
      mesh.luff.remove("policies.yaml");
      mesh.writePod({ ...v2, ready: true });
      await (edge ? mesh.edge.startWorker() : mesh.luff.start());
      await applied();
      await eventually(async () => {
        expect((await mesh.ztunnel("v1").holds()).policies).toEqual([]);
        expect(await mesh.host("bob").reach("http://echo", { to })).toEqual(["v1", "v2"]);
      });
    });
  });
}

describe.skipIf(!ZTUNNEL)("ztunnel in shared mode, with Envoy as a waypoint (ZTUNNEL_BIN)", () => {
  const nodes = [nodeZtunnel(1), nodeZtunnel(2)];
  const members = [ambient(ALICE, "stock", nodes[0]), ambient(BOB, "stock", nodes[0]), ambient(V1, "stock", nodes[1])];
  const mesh = useMesh({ files: [scenario("waypoint.yaml")], pods: [WAYPOINT, ...members, ...nodes] });

  test("the waypoint tells apart two pods of one node, by the certificates that their ztunnel got for them", async () => {
    const targetRefs = [{ group: "", kind: "Service", name: "echo" }];
    const rules = [{ ...fromBob, to: [{ operation: { paths: ["/admin"] } }] }];
    const policy = resource("AuthorizationPolicy", "app/no-admin", { targetRefs, action: "DENY", rules });
    mesh.luff.write("policy.json", JSON.stringify(policy));
    const calls = { alice: ["alice", "/admin"], bob: ["bob", "/admin"], elsewhere: ["bob", "/"] };
    const outcome = async ([from, path]) => (await mesh.host(from).request(`http://echo${path}`, { to })).outcome;
    await expectSoon(() => table(calls, outcome), { alice: "v1", bob: "status 403", elsewhere: "v1" });
  });
});
