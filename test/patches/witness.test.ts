import { expect, test } from "vitest";
import { planeOf } from "../support/mesh.ts";
import { envoyFilter, patch, SHOP } from "./support.ts";

const TUNING = { connect_timeout: "7s" };
const CART = "cart.shop.svc.cluster.local";
const merge = (match, value) => patch("CLUSTER", "MERGE", match, value);

test.for([
  ["tunes every cluster", [merge({}, TUNING)], []],
  ["tunes one service", [merge({ cluster: { service: CART } }, TUNING)], []],
  ["tunes one port, which only another service has", [merge({ cluster: { portNumber: 80 } }, TUNING)], []],
  [
    "names a subset that there is not",
    [merge({ cluster: { service: CART, subset: "v9" } }, TUNING)],
    ["unmatched-patch"],
  ],
  [
    "tunes what an earlier one removes",
    [patch("CLUSTER", "REMOVE", { cluster: { service: CART } }), merge({ cluster: { service: CART } }, TUNING)],
    ["unmatched-patch"],
  ],
  [
    "suits a sidecar's own clusters and no service's",
    [merge({}, { lb_policy: "CLUSTER_PROVIDED" })],
    ["unsound-patch"],
  ],
])("a patch that %s", ([, patches, codes]) => {
  const findings = planeOf([...SHOP, envoyFilter(patches)]).findings();
  expect(findings.map(({ code }) => code)).toEqual(codes);
});
