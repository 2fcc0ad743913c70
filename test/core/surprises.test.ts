// Where Luff follows istiod against what a manifest seems to say, it says so.
import { expect, test } from "vitest";
import { planeOf } from "../../parity/luff.ts";
import { ownScenarios } from "../../parity/scenario.ts";

const SCENARIOS = ownScenarios();

const said = (scenario, code) =>
  planeOf(SCENARIOS.get(scenario)().objects)
    .diagnostics()
    .filter((it) => it.code === code)
    .map(({ source, message }) => `${source.name}: ${message}`);

test.for([
  [
    "mixed/rule-for-others",
    "hidden-rule",
    [/^a: keeps DestinationRule.default.b /, /^c: keeps DestinationRule.other.d /],
  ],
  [
    "mixed/rule-selectors",
    "hidden-rule",
    [/^a: keeps DestinationRule.default.b /, /^f: keeps DestinationRule.other.g /],
  ],
  ["mixed/rule-exports", "hidden-rule", [/^b: is pooled with DestinationRule.default.a,/]],
  ["mixed/egress-origination", "hidden-rule", []],
  ["mixed/narrower-listener", "gateway-conflict", [/^front: has no route for its hostname/]],
  ["gateway/shared-redirect", "gateway-conflict", [/^second: is left off port 8080/]],
  ["mixed/default-health", "no-effect", [/^sticky: the label istio.io.persistent-session/]],
  ["mixed/short-egress-proxy", "no-effect", [/^default: .*web.default.svc.cluster.local/]],
  ["mixed/sidecar-shorthand", "unsupported", [/^default: .*without an address/]],
  ["gateway/class-policy", "unserved-target", [/^class: .*only the class istio-waypoint/]],
  ["gateway/stricter", "unsupported", [/^edge: .*tlsDefaults/]],
])("%s warns of %s", ([scenario, code, expected]) => {
  expect(said(scenario, code)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});
