import { expect, onTestFinished, test, vi } from "vitest";
import { KubeError } from "../../adapters/node/kubernetes/client.ts";
import { ReplicaLeases } from "../../adapters/node/kubernetes/registration-leases.ts";

test("a lapsed Lease that is renewed just before its removal stays, until it lapses again", async () => {
  const NAME = "luff-replica-slow";
  let version = "1";
  const [removed, warnings] = [[], []];
  const call = async (_path, { method, body }) => {
    if (method !== "DELETE") return { items: version ? [{ metadata: { name: NAME, resourceVersion: version } }] : [] };
    if (version === "1") version = "2";
    if ((body?.preconditions.resourceVersion ?? version) !== version) throw new KubeError(409, "it has changed");
    removed.push(body?.preconditions.resourceVersion);
    version = undefined;
    return {};
  };
  const log = { warn: (fields) => warnings.push(fields) };
  const term = new AbortController();
  onTestFinished(() => term.abort());
  const leases = new ReplicaLeases(
    { client: { call }, settings: { namespace: "istio-system", replica: "a" }, log },
    30,
  );
  leases.watch(
    term.signal,
    () => [],
    () => {},
  );
  await vi.waitFor(() => expect(removed).toHaveLength(1), { timeout: 20_000 });
  expect({ removed, warnings }).toEqual({ removed: ["2"], warnings: [] });
});
