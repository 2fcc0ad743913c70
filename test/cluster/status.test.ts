import { expect, test } from "vitest";
import { acceptance, ControlPlane, withCondition } from "../../core/index.ts";

const rule = (spec, status?) => ({
  apiVersion: "networking.istio.io/v1",
  kind: "DestinationRule",
  metadata: { name: "till", generation: 3 },
  spec,
  status,
});

const judge = (value, revision = "default") =>
  acceptance(value, new ControlPlane().apply({ put: [{ value }] }).diagnostics, revision);

test.each([
  [rule({ host: "till" }), "True", "Accepted", undefined],
  [rule({ hots: "till" }), "False", "Invalid", 'error: spec.hots: unknown field; did you mean "host"?'],
  [
    rule({ host: "till", trafficPolicy: { outlierDetection: { consecutiveErrors: 1 } } }),
    "True",
    "AcceptedWithWarnings",
    expect.stringMatching(/^warning: spec.trafficPolicy.outlierDetection.consecutiveErrors: /),
  ],
  [
    { ...rule({}), apiVersion: "gateway.networking.k8s.io/v1alpha2", kind: "UDPRoute" },
    "False",
    "Unsupported",
    expect.stringContaining("no effect"),
  ],
])("the verdict on a resource: %#", (value, status, reason, message) => {
  expect(judge(value)).toEqual({ type: "LuffAccepted", status, reason, message, observedGeneration: 3 });
});

test("revisions do not share a condition, and a long list is cut short", () => {
  const { type, message } = judge(rule({ host: "till", exportTo: Array(25).fill(1) }), "canary");
  expect(type).toBe("LuffAccepted-canary");
  expect(message.split("\n").slice(10)).toEqual(["and 15 more"]);
});

test("a condition is written once, beside those of others, and its time moves only with its status", () => {
  const theirs = { type: "Reviewed", status: "True" };
  const after = (conditions, condition, now) => withCondition(rule({}, { conditions }), condition, now);
  const good = judge(rule({ host: "till" }));
  const first = JSON.parse(JSON.stringify(after([theirs], good, "one")));
  expect(first).toEqual([theirs, { ...good, lastTransitionTime: "one" }]);
  expect(after(first, good, "two")).toBeUndefined();
  expect(after([{ ...first[1], observedGeneration: "3" }], good, "two")).toBeUndefined();
  expect(after(first, { ...good, observedGeneration: 4 }, "two")[1].lastTransitionTime).toBe("one");
  expect(after(first, { ...good, status: "False" }, "two")[1].lastTransitionTime).toBe("two");
});

test("a message that Kubernetes would alter is not rewritten for ever", () => {
  const condition = { type: "Healthy", status: "False", message: `a${"🔥".repeat(9000)}` };
  const [written] = withCondition(rule({}, "nonsense"), condition, "one");
  expect(written.message.isWellFormed()).toBe(true);
  expect(withCondition(rule({}, { conditions: [written] }), condition, "two")).toBeUndefined();
});
