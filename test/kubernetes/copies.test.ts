import pino from "pino";
import { expect, test, vi } from "vitest";
import { copyOf, judgeOf } from "../../adapters/node/kubernetes/identity/copies.ts";
import { Publisher, ROOTS } from "../../adapters/node/kubernetes/identity/publisher.ts";
import { toPem } from "../../core/index.ts";

const [A, B] = [1, 2].map((byte) => toPem("CERTIFICATE", new Uint8Array(90).fill(byte)));
const copy = (manager, text, labels?) =>
  copyOf(ROOTS, {
    metadata: { labels, managedFields: [{ manager, fieldsV1: { "f:data": { "f:root-cert.pem": {} } } }] },
    data: { "root-cert.pem": text },
  });

test.each([
  ["that is missing", undefined, "wrong", "wrong"],
  ["that is the same", copy("kubectl", A), "right", "right"],
  ["that someone has edited", copy("kubectl", `${A}${B}`), "wrong", "wrong"],
  ["of Luff's that is out of date", copy("luff", B), "wrong", "wrong"],
  [
    "of istiod's, as the file was saved",
    copy("pilot-discovery", `# Root\n${A}`.replaceAll("\n", "\r\n")),
    "right",
    "right",
  ],
  ["of istiod's with one more root", copy("pilot-discovery", `${B}${A}`), "right", "wrong"],
  ["of istiod's with another root", copy("pilot-discovery", B), "disputed", "wrong"],
  ["of istiod's that is cut short", copy("pilot-discovery", A.slice(0, 60)), "disputed", "wrong"],
])("a copy %s, with istiod and without", (_, held, beside, alone) => {
  const judge = judgeOf(ROOTS, A);
  expect([judge(held, true), judge(held, false)]).toEqual([beside, alone]);
});

test("with nothing to publish, Luff removes its own copy unless a running istiod has taken it over", () => {
  const judge = judgeOf(ROOTS, undefined);
  const ours = { "app.kubernetes.io/managed-by": "luff" };
  const copies = [copy("luff", A, ours), copy("pilot-discovery", A, ours), copy("pilot-discovery", A)];
  expect(copies.map((it) => judge(it, true))).toEqual(["wrong", "right", "right"]);
  expect(copies.map((it) => judge(it, false))).toEqual(["wrong", "wrong", "right"]);
});

test("a copy is deleted only if it is still the one that was judged", async () => {
  const metadata = { resourceVersion: "7", labels: { "app.kubernetes.io/managed-by": "luff" } };
  const call = vi.fn<() => Promise<object>>(async () => ({}));
  const cluster = {
    client: { call },
    log: pino({ level: "silent" }),
    settings: { namespace: "istio-system" },
    revisions: { standing: { ceded: [] } },
    follow: ({ keep }) => ({ synced: Promise.resolve(), get: () => keep({ metadata }) }),
  };
  const publisher = new Publisher(cluster, { add: (_, write) => write() }, ROOTS);
  await Promise.resolve();
  publisher.publish(undefined, ["shop"]);
  expect(call).toHaveBeenCalledExactlyOnceWith("/api/v1/namespaces/shop/configmaps/istio-ca-root-cert", {
    method: "DELETE",
    body: { preconditions: { resourceVersion: "7" } },
  });
});
