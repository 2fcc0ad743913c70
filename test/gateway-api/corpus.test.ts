import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ControlPlane, formatDiagnostic, parseManifests } from "../../core/index.ts";
import { OWN_CONTROLLERS } from "../../core/model/gateway-api-status.ts";
import { kindName } from "../../core/model/origin.ts";
import { assumedObjects, namespacesOf } from "./corpus-cluster.ts";

const { ISTIO_SRC } = process.env;
const FOLDER = join(ISTIO_SRC ?? "", "pilot/pkg/config/kube/gateway/testdata");
const GOLDEN = ".status.yaml.golden";
const GROUP = "gateway.networking.k8s.io";

const CASES = ISTIO_SRC
  ? readdirSync(FOLDER).flatMap((file) => (file.endsWith(GOLDEN) ? file.replace(GOLDEN, "") : []))
  : [];

/** By case: why, and the statements that differ for that reason. Every other statement of the case must agree. */
const LEFT_OUT = {
  "east-west-ambient": { "Luff runs no east-west gateways": /^istiod Gateway / },
  http: { "InferencePool is not in the standard channel": /HTTPRoute \S*(infpool|inferencepool).* ResolvedRefs=/ },
  "reference-policy-inferencepool": {
    "InferencePool is not in the standard channel": /backend-allowed-ip: .* ResolvedRefs=/,
  },
  xbackend: { "XBackend is not in the standard channel": /Route .* ResolvedRefs=/ },
  "listenerset-empty-listeners": { "the CRD refuses a Gateway without listeners": /^istiod |must not be empty/ },
  "backend-tls-policy": { "the CRD refuses a target both with and without a section": /echo-https-merged-rules/ },
  "mix-backend-policy": { "istiod sees no conflict, as the case's policies have no UIDs": /echo-extra: .* Accepted=/ },
  status: { "istiod keeps a made-up condition of the input": /^istiod .* dummy=/ },
  "gateway-invalid-parameters-ref": {
    "Luff reads no deployment parameters": /missing-parameters-configmap: Accepted=/,
  },
  invalid: { "istiod calls a listener that it refuses Programmed": /\S*protocol\S*: listener \w+ Programmed=/ },
};

/** Some names have capitals, which only a fake API server takes. */
const read = (file) =>
  parseManifests(readFileSync(join(FOLDER, file), "utf8"))
    .documents.map(({ value }) => Object(value))
    .map((value) => ({
      ...value,
      metadata: { ...value.metadata, name: value.metadata.name.toLowerCase() },
    }));
const isStandard = ({ apiVersion }) => apiVersion.startsWith(`${GROUP}/`);

const referenceText = ({ kind = "Gateway", namespace = "", name, sectionName = "", port = "" }) =>
  `${kind} ${namespace}/${name}/${sectionName}:${port}`;

/** A status as one line for each thing that it says. The corpus has waypoints on, but no ResolvedWaypoints. */
function statements({ kind, metadata }, status) {
  const said = (conditions = [], prefix = "") =>
    conditions
      .filter(({ type }) => type !== "ResolvedWaypoints")
      .map((it) => `${prefix}${it.type}=${it.status} ${it.reason}`);
  return [
    ...said(status?.conditions),
    ...(status?.addresses ?? []).map(({ type, value }) => `address ${type} ${value}`),
    ...(status?.attachedListenerSets ? [`${status.attachedListenerSets} sets`] : []),
    ...(status?.listeners ?? []).flatMap(({ name, conditions, attachedRoutes, supportedKinds = [] }) => [
      ...said(conditions, `listener ${name} `),
      `listener ${name} has ${attachedRoutes} of [${supportedKinds.map((it) => it.kind).join()}]`,
    ]),
    ...(status?.parents ?? status?.ancestors ?? [])
      .filter(({ controllerName }) => OWN_CONTROLLERS.includes(controllerName))
      .flatMap((it) =>
        said(it.conditions, `${it.controllerName} for ${referenceText(it.parentRef ?? it.ancestorRef)} `),
      ),
  ].map((line) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}: ${line}`);
}

describe.skipIf(!ISTIO_SRC)("Istio's Gateway API corpus (needs ISTIO_SRC)", () => {
  let assumed;

  function differences(name) {
    const values = read(`${name}.yaml`);
    const own = new Set(values.map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`));
    assumed ??= assumedObjects();
    const around = assumed.filter(({ kind, metadata }) => !own.has(`${kind}/${metadata.namespace}/${metadata.name}`));
    const plane = new ControlPlane({ domainSuffix: "domain.suffix", ambient: true });
    const put = [...values, ...around, ...namespacesOf(values)].map((value) => ({ value }));
    const { diagnostics } = plane.apply({ put, contain: true });
    const statuses = plane.watchStatuses(() => {});
    const ours = values.filter(isStandard).flatMap((value) => {
      const { name, namespace = value.kind === "GatewayClass" ? "" : "default" } = value.metadata;
      return statements(value, statuses.get({ kind: kindName(GROUP, value.kind), namespace, name }));
    });
    const theirs = read(name + GOLDEN)
      .filter(isStandard)
      .flatMap((value) => statements(value, value.status));
    return [
      ...diagnostics.filter(({ severity }) => severity === "error").map((it) => `refused ${formatDiagnostic(it)}`),
      ...theirs.filter((line) => !ours.includes(line)).map((line) => `istiod ${line}`),
      ...ours.filter((line) => !theirs.includes(line)).map((line) => `Luff ${line}`),
    ];
  }

  test("has every case", () => {
    expect(CASES.length).toBeGreaterThanOrEqual(52);
    expect(CASES).toEqual(expect.arrayContaining(Object.keys(LEFT_OUT)));
  });

  test.each(CASES)("%s", (name) => {
    const found = differences(name);
    const excuses = Object.entries<RegExp>(LEFT_OUT[name] ?? {});
    expect(found.filter((line) => !excuses.some(([, pattern]) => pattern.test(line))).join("\n")).toBe("");
    expect(excuses.filter(([, pattern]) => !found.some((line) => pattern.test(line)))).toEqual([]);
  });
});
