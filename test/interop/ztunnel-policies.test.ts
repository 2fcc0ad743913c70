import { describe, test } from "vitest";
import { useMesh, ZTUNNEL } from "./harness/index.ts";
import { ambient } from "./scenarios/ambient.ts";
import { scenario } from "./scenarios/cast.ts";
import { ALICE, BOB, ECHO, expectSoon, peerAuthentication, PLAIN, resource, V1 } from "./scenarios/identity.ts";

const policy = (action: string, ...rules: object[]) =>
  resource("AuthorizationPolicy", "app/a", { ...ECHO, action, rules });
const from = (source: object) => ({ from: [{ source }] });
const to = (operation: object) => ({ to: [{ operation }] });
const STRICT = { mode: "STRICT" };
const STRICT_MESH = peerAuthentication("istio-system/default", "STRICT");

/** No two rows in turn have the same calls refused, so each shows that its own policies have arrived. */
const CASES: [string, object[], string[]][] = [
  [
    "a permissive workload in a strict mesh has two strict ports",
    [
      STRICT_MESH,
      peerAuthentication("app/echo", "PERMISSIVE", { ...ECHO, portLevelMtls: { 8080: STRICT, 9090: STRICT } }),
    ],
    ["plain:8080", "plain:9090"],
  ],
  [
    "a workload that inherits STRICT has a DISABLE port",
    [STRICT_MESH, peerAuthentication("app/echo", "UNSET", { ...ECHO, portLevelMtls: { 8080: { mode: "DISABLE" } } })],
    ["plain:9090"],
  ],
  [
    "trust domains are tested beside principals",
    [
      policy(
        "ALLOW",
        from({ principals: ["*/sa/alice"], trustDomains: ["*.local"] }),
        from({ principals: ["*/sa/bob"], trustDomains: ["far.test"] }),
        { ...from({ notTrustDomains: ["far.test"] }), ...to({ ports: ["9090"] }) },
      ),
    ],
    ["bob:8080", "plain:8080"],
  ],
  [
    "a service account is tested under when",
    [policy("DENY", { when: [{ key: "source.serviceAccount", values: ["other/bob"] }] })],
    ["bob:8080", "bob:9090"],
  ],
  [
    "a DENY of a path alone denies nothing, and with a port denies the port",
    [policy("DENY", to({ paths: ["*"] }), to({ paths: ["/admin"], ports: ["9090"] }))],
    ["alice:9090", "bob:9090", "plain:9090"],
  ],
  [
    "an ALLOW of a path allows nothing",
    [policy("ALLOW", to({ paths: ["*"] }), from({ namespaces: ["oth*"] }))],
    ["alice:8080", "alice:9090", "plain:8080", "plain:9090"],
  ],
];

describe.skipIf(!ZTUNNEL)("ztunnel's verdicts (ZTUNNEL_BIN)", () => {
  const members = [ALICE, BOB, V1].map((pod) => ambient(pod, "stock"));
  const mesh = useMesh({ files: [scenario("echo.yaml")], pods: [...members, { ...PLAIN, ports: [] }] });

  async function refused() {
    const calls = ["alice", "bob", "plain"].flatMap((caller) =>
      [`http://${V1.address}:8080`, `tcp://${V1.address}:9090`].map(async (url) => {
        const { outcome } = await mesh.host(caller).request(url);
        return outcome === "v1" ? [] : `${caller}:${new URL(url).port}`;
      }),
    );
    return (await Promise.all(calls)).flat();
  }

  test.for(CASES)("%s", async ([, policies, expected]) => {
    mesh.luff.write("policies.yaml", policies.map((it) => JSON.stringify(it)).join("\n---\n"));
    await expectSoon(refused, expected);
  });
});
