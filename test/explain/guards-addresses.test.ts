/** A manifest gives a Deployment's pods no address, so a rule about addresses may or may not match. */
import { describe, expect, test } from "vitest";
import { manifest } from "../support/mesh.ts";
import { explaining, policy, PORTS } from "./guards-support.ts";

const deployment = (name) =>
  manifest(
    "Deployment",
    `shop/${name}`,
    `selector: { matchLabels: { app: ${name} } }, template: { metadata: { labels: { app: ${name} } }, spec: { containers: [{ name: app }] } }`,
  );
const namespace = (labels) => `apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { ${labels} } }`;

const NEARBY = "from: [{ source: { ipBlocks: [10.0.0.0/8] } }]";
const atPort = (port) => `to: [{ operation: { ports: ["${port}"] } }]`;
const allow = (...rules) => policy("allow", `rules: [${rules.map((rule) => `{ ${rule} }`).join()}]`);
const DENY = policy("deny", `action: DENY\nrules: [{ ${NEARBY} }]`);

describe.for([
  ["a sidecar", "istio-injection: enabled", "http://till:80"],
  ["a sidecar's TCP port", "istio-injection: enabled", "tcp://till:90"],
  ["ztunnel", "istio.io/dataplane-mode: ambient", "tcp://till:90"],
])("at %s", ([, labels, url]) => {
  const cast = [
    namespace(labels),
    deployment("web"),
    deployment("till"),
    manifest("Service", "shop/till", `selector: { app: till }, ports: [${PORTS}]`),
  ];
  const explain = (policies, request = {}) => explaining(cast, policies)({ url, ...request });

  test("the rule is named, and the request can settle it", () => {
    expect(explain([allow(NEARBY)]).last).toMatchObject({
      verdict: "unknown",
      source: { field: "spec.rules[0]" },
      decision: expect.stringMatching(/may match: .*10.0.0.0\/8; the request's source address settles it$/),
    });
    const verdicts = ["10.1.1.1", "192.0.2.1"].map(
      (sourceAddress) => explain([allow(NEARBY)], { sourceAddress }).verdict,
    );
    expect(verdicts).toEqual(["allowed", "denied"]);
  });

  test.for([
    ["another rule allows it", [allow(NEARBY, "")], "allowed"],
    ["the rule fails anyway", [allow(`${NEARBY}, ${atPort(1)}`)], "denied"],
    ["it may be denied, and nothing allows it", [DENY, allow(atPort(1))], "denied"],
    ["it may be denied, and is otherwise allowed", [DENY, allow("")], "unknown"],
    [
      "the rule is a dry run",
      [policy("try", `rules: [{ ${NEARBY} }]`, 'annotations: { istio.io/dry-run: "true" }')],
      "allowed",
    ],
    ["the rule is an audit", [policy("log", `action: AUDIT\nrules: [{ ${NEARBY} }]`)], "allowed"],
  ])("when %s", ([, policies, verdict]) => {
    expect(explain(policies).verdict).toBe(verdict);
  });

  test("the nearest rule fails only by what is known", () => {
    expect(explain([allow(`${NEARBY}, ${atPort(1)}`)]).last.nearest.failed).toEqual([
      expect.stringMatching(/^port is/),
    ]);
  });
});
