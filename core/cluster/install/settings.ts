/** The values of an installation. Those that Istio's chart for istiod also has keep its names. */
import { isRecord } from "../../base/records.ts";
import { flag, anything, integer, oneOf, text, textThatIs } from "../../ingest/schema/scalars.ts";
import { distinct, fields, listOf, mapOf, required, ruled, type Schema } from "../../ingest/schema/structure.ts";

/** One type, as Helm checks it (JSON Schema) and as `luff install` does. */
interface Shape {
  readonly json: object;
  readonly schema: Schema;
  /** Only a list or an open mapping may be left out: it is then empty. */
  readonly mayBeAbsent?: boolean;
}

export interface Setting extends Shape {
  readonly about: string;
  readonly initial: unknown;
}

const matching = (what: string, pattern: string): Shape => ({
  json: { type: "string", pattern },
  schema: textThatIs(what, (it) => new RegExp(pattern).test(it)),
});
const among = (...choices: string[]): Shape => ({ json: { enum: choices }, schema: oneOf(...choices) });
const whole = (minimum: number, maximum: number): Shape => ({
  json: { type: "integer", minimum, maximum },
  schema: integer(minimum, maximum),
});
const list = ({ json, schema }: Shape): Shape => ({
  json: { type: "array", items: json },
  schema: listOf(schema),
  mayBeAbsent: true,
});
const set = (item: Shape): Shape => ({
  json: { ...list(item).json, uniqueItems: true },
  schema: ruled(listOf(item.schema), distinct(String)),
  mayBeAbsent: true,
});
const map = ({ json, schema }: Shape): Shape => ({
  json: { type: "object", additionalProperties: json },
  schema: mapOf(text, schema),
  mayBeAbsent: true,
});

/** An `open` one takes further fields, which belong to Istio's or Kubernetes' schema. */
export function record(entries: Readonly<Record<string, Shape>>, open = false): Shape {
  const all = Object.entries(entries);
  const schemas = all.map(([key, { schema, mayBeAbsent }]) => [key, mayBeAbsent ? schema : required(schema)] as const);
  return {
    json: {
      type: "object",
      properties: Object.fromEntries(all.map(([key, { json }]) => [key, json])),
      required: all.filter(([, { mayBeAbsent }]) => !mayBeAbsent).map(([key]) => key),
      additionalProperties: open,
    },
    schema: fields(Object.fromEntries(schemas), open ? "nothing" : "error"),
  };
}

export const GATEWAY_PARTS = [
  "deployment",
  "service",
  "serviceAccount",
  "horizontalPodAutoscaler",
  "podDisruptionBudget",
];

/** A DNS label that leaves room for a prefix. */
const label = (max: number) => `[a-z0-9]([-a-z0-9]{0,${max - 2}}[a-z0-9])?`;

export function settings(version: string): Readonly<Record<string, Setting>> {
  const boolean: Shape = { json: { type: "boolean" }, schema: flag };
  const string: Shape = { json: { type: "string" }, schema: text };
  const word = matching("a name, with no spaces", "^\\S+$");
  const open = map({ json: {}, schema: anything });
  const scalar: Shape = {
    json: { type: ["string", "number", "boolean"] },
    schema: ruled(anything, (it, refuse) => {
      if (isRecord(it) || Array.isArray(it)) refuse("must be text, a number, true or false");
    }),
  };
  const is = (shape: Shape, initial: unknown, about: string): Setting => ({ ...shape, initial, about });
  return {
    revision: is(
      matching("a DNS label in lower case, 51 characters at most", `^(${label(51)})?$`),
      "default",
      "The revision. Any but `default` can stand beside istiod",
    ),
    revisionTags: is(
      set(matching("a DNS label in lower case, 43 characters at most", `^${label(43)}$`)),
      [],
      "Further names by which namespaces choose this revision. `default` also gives it `istio-injection=enabled`",
    ),
    image: is(word, `luff:${version}`, "Luff's image, which you build from the Dockerfile and push"),
    imagePullPolicy: is(among("IfNotPresent", "Always", "Never"), "IfNotPresent", "For that image"),
    imagePullSecrets: is(list(word), [], "The names of Secrets for that image"),
    ambient: is(boolean, false, "Serve ztunnels and waypoints"),
    trustedZtunnelNamespace: is(string, "", "In ambient mode, where ztunnel runs, if not in Luff's namespace"),
    deployGateways: is(
      boolean,
      true,
      "Deploy Gateway API gateways and waypoints. Without it Luff has fewer privileges",
    ),
    podRepair: is(among("none", "label", "delete"), "none", "What to do with a pod that started before the CNI plugin"),
    cni: is(
      record({ enabled: boolean }, true),
      { enabled: false },
      "Whether Istio's CNI plugin redirects pods' traffic",
    ),
    meshConfig: is(
      open,
      { trustDomain: "cluster.local", enablePrometheusMerge: true, defaultProviders: { metrics: ["prometheus"] } },
      "The MeshConfig",
    ),
    configMap: is(boolean, true, "False leaves the MeshConfig's ConfigMap to you"),
    global: is(
      record(
        { proxy: record({ clusterDomain: word }, true), multiCluster: record({ clusterName: string }, true) },
        true,
      ),
      { proxy: { clusterDomain: "cluster.local" }, multiCluster: { clusterName: "" } },
      "Istio's `global` values, for the proxies that Luff injects and deploys: `hub`, `tag`, `proxy.resources`…",
    ),
    gateways: is(open, {}, "Istio's `gateways` values, for the gateways that Luff deploys"),
    gatewayClasses: is(
      map(record(Object.fromEntries(GATEWAY_PARTS.map((part) => [part, open])))),
      {},
      "By GatewayClass, patches for the `deployment`, `service` and so on of its gateways",
    ),
    sidecarInjectorWebhook: is(
      record({
        enableNamespacesByDefault: boolean,
        reinvocationPolicy: among("Never", "IfNeeded"),
        rewriteAppHTTPProbe: boolean,
        neverInjectSelector: list(open),
        alwaysInjectSelector: list(open),
        injectedAnnotations: map(string),
        defaultTemplates: list(word),
      }),
      { enableNamespacesByDefault: false, reinvocationPolicy: "Never", rewriteAppHTTPProbe: true },
      "As in Istio's chart, also with `neverInjectSelector`, `alwaysInjectSelector`, `injectedAnnotations` and `defaultTemplates`. There is no `templates`",
    ),
    logLevel: is(among("debug", "info", "warn", "error"), "info", "The least severe level to log"),
    env: is(map(scalar), {}, "Variables for `luff discovery`, which takes istiod's"),
    extraContainerArgs: is(list(string), [], "Flags for `luff discovery`"),
    autoscaleEnabled: is(boolean, true, "Scale by CPU"),
    autoscaleMin: is(whole(1, 1000), 2, "The fewest replicas"),
    autoscaleMax: is(whole(1, 1000), 5, "The most replicas"),
    cpu: is(
      record({ targetAverageUtilization: whole(1, 1000) }),
      { targetAverageUtilization: 80 },
      "The autoscaler's aim, in percent of the CPU request",
    ),
    replicaCount: is(whole(0, 1000), 2, "The replicas, without autoscaling"),
    resources: is(open, { requests: { cpu: "500m", memory: "512Mi" } }, "Of Luff's container"),
    priorityClassName: is(string, "", "Of Luff's pods"),
    nodeSelector: is(map(string), {}, "Of Luff's pods"),
    tolerations: is(list(open), [], "Of Luff's pods"),
    affinity: is(open, {}, "Of Luff's pods"),
    topologySpreadConstraints: is(list(open), [], "In place of a preference for different nodes and zones"),
    podLabels: is(map(string), {}, "Of Luff's pods"),
    podAnnotations: is(map(string), {}, "Of Luff's pods"),
    serviceAccountAnnotations: is(map(string), {}, "Of Luff's service account"),
    volumes: is(list(open), [], "Of Luff's pods"),
    volumeMounts: is(list(open), [], "Of Luff's container"),
  };
}
