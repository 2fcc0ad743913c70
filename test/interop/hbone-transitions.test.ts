import { expect, test } from "vitest";
import { eventually, useMesh, ZTUNNEL_KIND } from "./harness/index.ts";
import { ambient } from "./scenarios/ambient.ts";
import { scenario } from "./scenarios/cast.ts";
import { ALICE, BOB, V1 } from "./scenarios/identity.ts";

const CAPTURED = ambient(V1, ZTUNNEL_KIND);
const CALLERS = [ALICE, BOB];

const mesh = useMesh({ files: [scenario("echo.yaml")], pods: [...CALLERS, CAPTURED] });

// Its ztunnel keeps running, as it does on either side of the moment when the CNI agent annotates a pod.
test("callers drop nothing while the only ambient pod, and so the whole mesh, leaves ambient mode and returns", async () => {
  const traffic = await Promise.all(
    CALLERS.map(({ name }) => mesh.host(name).steady("tcp://echo.app:9000", { to: "10.96.0.10" })),
  );
  for (const captured of [false, true]) {
    mesh.writePod(captured ? CAPTURED : { ...CAPTURED, ztunnel: undefined, node: "node-of-v1" });
    for (const { name } of CALLERS) {
      const tunnels = async () => (await mesh.envoy(name).admin("/clusters")).includes("envoy://connect_originate");
      const listens = async () => (await mesh.envoy(name).listenerNames()).includes("connect_originate");
      await eventually(async () => expect([await tunnels(), await listens()]).toEqual([captured, captured]));
    }
    await Promise.all(traffic.map((it) => it.more(10)));
  }
  expect(await Promise.all(traffic.map((it) => it.stop()))).toEqual([["v1"], ["v1"]]);
});
