import { create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { describe, expect, test } from "vitest";
import { Authority } from "../../adapters/api/authority.ts";
import { caService } from "../../adapters/api/ca-service.ts";
import { ControlPlane, DEFAULT_LIFETIMES, IstioCertificateRequestSchema } from "../../core/index.ts";
import { IstioCertificateService, parseManifests } from "../../core/index.ts";
import { RUNTIMES } from "../api/runtimes.ts";
import { refusalOf } from "../api/target.ts";
import { folder, luff, serve } from "../support/cli.ts";
import { MemoryStorage } from "./memory.ts";
import { caClient, enrol, leafOf, signingRequest, tokenFor } from "./support.ts";

function pod(id, serviceAccountName, nodeName, status = {}, metadata = {}) {
  const [namespace, name] = id.split("/");
  const spec = { serviceAccountName, nodeName };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, uid: `${name}-uid`, ...metadata },
    spec,
    status,
  };
}

const textOf = (...manifests) => manifests.map((it) => JSON.stringify(it)).join("\n---\n");

const PODS = textOf(
  pod("istio-system/z1", "ztunnel", "n1"),
  pod("istio-system/ended", "ztunnel", "n1", { phase: "Failed" }),
  pod("istio-system/nowhere", "ztunnel"),
  pod("shop/cart-1", "cart", "n1"),
  pod("bank/vault-1", "vault", "n2"),
  pod("istio-system/other", "other", "n1"),
  pod("shop/starting", "starting", "n1", { phase: "Pending" }),
  pod("shop/leaving", "leaving", "n1", {}, { deletionTimestamp: "2026-01-01T00:00:00Z" }),
  pod("shop/unscheduled", "unscheduled"),
  pod("shop/succeeded", "succeeded", "n1", { phase: "Succeeded" }),
  pod("shop/failed", "failed", "n1", { phase: "Failed" }),
);

const id = (account, trustDomain = "cluster.local") => `spiffe://${trustDomain}/ns/${account.replace("/", "/sa/")}`;
const CART = id("shop/cart");
const boundTo = (name) => ({ pod: { name, uid: `${name}-uid` } });
const ZTUNNEL = { namespace: "istio-system", serviceAccount: "ztunnel", ...boundTo("z1") };
const UNTRUSTED = { namespace: "shop", serviceAccount: "cart", ...boundTo("cart-1") };
const asking = (ImpersonatedIdentity) => ({ csr: signingRequest().csr, metadata: { ImpersonatedIdentity } });

function planeOf(settings = {}) {
  const plane = new ControlPlane(settings);
  expect(plane.applyText(PODS).accepted).toBe(true);
  return plane;
}

test.for(["cart", "starting", "leaving"])("a node's ztunnel may have the identity of the pod %s", (serviceAccount) => {
  const asked = id(`shop/${serviceAccount}`);
  expect(planeOf().impersonated(ZTUNNEL, asked)).toMatchObject({ namespace: "shop", serviceAccount });
});

test.for([
  ["an untrusted account", UNTRUSTED, CART, "shop/cart is not a trusted node account"],
  ["a ztunnel of another namespace", { ...ZTUNNEL, namespace: "shop" }, CART, "not a trusted node account"],
  ["an unbound token", { ...ZTUNNEL, pod: undefined }, CART, "not a token that is bound to a pod"],
  ["a stale UID", { ...ZTUNNEL, pod: { name: "z1", uid: "old" } }, CART, "another UID"],
  ["a token of a finished pod", { ...ZTUNNEL, ...boundTo("ended") }, CART, "is not running"],
  ["a token of another account's pod", { ...ZTUNNEL, ...boundTo("other") }, CART, "does not run as"],
  ["two pods with no node", { ...ZTUNNEL, ...boundTo("nowhere") }, id("shop/unscheduled"), "has no node"],
  ["another node's pod", ZTUNNEL, id("bank/vault"), 'no pod runs as "bank/vault" on the node n1'],
  ["an account's namesake", ZTUNNEL, id("bank/cart"), "no pod runs as"],
  ["a pod that has succeeded", ZTUNNEL, id("shop/succeeded"), "no pod runs as"],
  ["a pod that has failed", ZTUNNEL, id("shop/failed"), "no pod runs as"],
  ["another trust domain", ZTUNNEL, id("shop/cart", "bank.test"), "must be spiffe://cluster.local/"],
  ["a second name", ZTUNNEL, `${CART},${id("bank/vault")}`, "must be spiffe://cluster.local/"],
])("%s is refused", ([, caller, asked, reason]) => {
  expect(() => planeOf().impersonated(caller, asked)).toThrow(reason);
});

test("a node of the same name in another cluster is another node", () => {
  const plane = planeOf();
  const { documents } = parseManifests(textOf(pod("istio-system/z2", "ztunnel", "n1"), pod("bank/far", "far", "n1")));
  plane.apply({ put: documents.map((it) => ({ ...it, cluster: "east" })) });
  const eastern = { ...ZTUNNEL, ...boundTo("z2"), cluster: "east" };
  expect(plane.impersonated(eastern, id("bank/far"))).toMatchObject({ serviceAccount: "far" });
  expect(() => plane.impersonated(eastern, CART)).toThrow("no pod runs as");
  expect(() => plane.impersonated(ZTUNNEL, id("bank/far"))).toThrow("no pod runs as");
  expect(() => plane.impersonated({ ...eastern, cluster: undefined }, id("bank/far"))).toThrow("is not running");
  expect(() => plane.impersonated({ ...ZTUNNEL, cluster: "east" }, CART)).toThrow("is not running");
});

test("the default account follows the system namespace", () => {
  expect(() => planeOf({ systemNamespace: "mesh" }).impersonated(ZTUNNEL, CART)).toThrow("not a trusted");
});

test("a request that is ahead of the registry waits for its pod", async () => {
  const plane = planeOf();
  let looks = 0;
  function impersonated(caller, asked) {
    if (++looks === 2) plane.applyText(textOf(pod("shop/new", "new", "n1")));
    return plane.impersonated(caller, asked);
  }
  const { createCertificate } = caService({
    authority: await Authority.open(new MemoryStorage()),
    plane: { trust: plane.trust, impersonated },
    lifetimes: DEFAULT_LIFETIMES,
    authenticate: async () => ({ kind: "workload", identity: ZTUNNEL }),
    report() {},
  });
  const { certChain } = await createCertificate(create(IstioCertificateRequestSchema, asking(id("shop/new"))), {});
  expect([leafOf(certChain).subjectAltName, looks]).toEqual([`URI:${id("shop/new")}`, 2]);
});

describe.for(RUNTIMES)("$name", ({ start }) => {
  test("issues on a pod's behalf, refuses the rest, and remembers no refusal", async () => {
    const target = await start();
    await target.apply(PODS);
    async function ask(identity, asked) {
      const ca = target.client(IstioCertificateService, await target.mint({ kind: "workload", identity }));
      return leafOf((await ca.createCertificate(asking(asked))).certChain).subjectAltName;
    }
    expect(await ask(ZTUNNEL, CART)).toBe(`URI:${CART}`);
    const refused = [
      [ask(UNTRUSTED, CART), "not a trusted"],
      [ask({ ...ZTUNNEL, pod: undefined }, CART), "bound to a pod"],
      [ask({ ...ZTUNNEL, pod: { name: "z1", uid: "old" } }, CART), "another UID"],
      [ask(ZTUNNEL, id("bank/vault")), "no pod runs as"],
      [ask(ZTUNNEL, id("shop/failed")), "no pod runs as"],
    ];
    expect(await Promise.all(refused.map(([call]) => refusalOf(call)))).toEqual(
      refused.map(([, why]) => ({ code: Code.Unauthenticated, message: expect.stringContaining(why) })),
    );
    await target.apply(textOf(pod("bank/vault-2", "vault", "n1")));
    expect(await ask(ZTUNNEL, id("bank/vault"))).toBe(`URI:${id("bank/vault")}`);
  });
});

test("the flag names the accounts, luff token binds to a pod, and a client certificate will not do", async () => {
  const server = await serve(["-f", "-", "--trusted-node-accounts", "bank/vault, shop/cart"], { stdin: PODS });
  const token = await tokenFor(server, "shop/cart", "--pod", "cart-1", "--pod-uid", "cart-1-uid");
  const request = asking(id("shop/starting"));
  expect(leafOf(await caClient(server, { token })(request)).subjectAltName).toBe(`URI:${id("shop/starting")}`);
  expect(await server.logs("certificate issued")).toMatchObject({ by: "shop/cart-1" });
  const certified = caClient(server, await enrol(server, { token }));
  await expect(certified(request)).rejects.toMatchObject({ code: 16, details: expect.stringContaining("bound to") });
});

test.for([
  [["token", "shop/cart", "--pod", "cart-1"], "--pod and --pod-uid go together"],
  [["token", "--admin", "--pod", "cart-1", "--pod-uid", "1"], "only a workload's token"],
  [["serve", "-f", "-", "--trusted-node-accounts", "ztunnel"], "NAMESPACE/SERVICE_ACCOUNT"],
])("luff %j is wrong usage", async ([args, message]) => {
  expect(await luff(args, { cwd: folder() })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
