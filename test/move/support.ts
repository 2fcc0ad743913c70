import { judge } from "../../adapters/node/cli/move.ts";
import {
  answerOf,
  ControlPlane,
  formatDiagnostic,
  Inventory,
  kindName,
  KINDS,
  parseManifests,
} from "../../core/index.ts";

const groupOf = ({ apiVersion }) => (apiVersion.includes("/") ? apiVersion.split("/")[0] : "");

/** As `luff check --kubeconfig` would answer for a cluster that holds these objects. */
export function moveOf(objects, { unread = [], ...settings } = {}) {
  const inventory = new Inventory("istio-system");
  inventory.unread.push(...unread);
  for (const object of objects) {
    const isStranger = groupOf(object).endsWith("x-k8s.io");
    inventory[isStranger ? "seeStranger" : "see"](kindName(groupOf(object), object.kind), object);
  }
  const documents = objects
    .filter((it) => groupOf(it) !== "apps" && KINDS.get(groupOf(it))?.has(it.kind))
    .map((value) => ({ value, discovered: true, withheld: value.kind === "Secret" }));
  const plane = new ControlPlane(settings);
  plane.apply({ put: documents, contain: true });
  const move = plane.move({ inventory, documents, judge });
  return {
    ...answerOf(move),
    codes: [...new Set(move.diagnostics.map(({ code }) => code))].toSorted(),
    lines: move.diagnostics.map((it) => `${it.severity} ${it.code} ${formatDiagnostic(it)}`),
  };
}

export function objectsIn(text) {
  const { documents, diagnostics } = parseManifests(text);
  if (diagnostics.length > 0) throw new Error(diagnostics.map(formatDiagnostic).join("\n"));
  return documents.map(({ value }) => value);
}

/** With the arguments, variables and mounts that Istio 1.31's chart gives it. */
export function istiod({
  revision = "default",
  image = "pilot:1.31.0",
  env = {},
  args = [],
  mounts = [],
  ...more
} = {}) {
  const variables = {
    REVISION: revision,
    PILOT_CERT_PROVIDER: "istiod",
    POD_NAMESPACE: { fieldRef: { fieldPath: "metadata.namespace" } },
    KUBECONFIG: "/var/run/secrets/remote/config",
    CA_TRUSTED_NODE_ACCOUNTS: "istio-system/ztunnel",
    PILOT_TRACE_SAMPLING: "1",
    PILOT_ENABLE_ANALYSIS: "false",
    CLUSTER_ID: "Kubernetes",
    GOMAXPROCS: { resourceFieldRef: { resource: "limits.cpu" } },
    PLATFORM: "",
    ...env,
  };
  const stock =
    "--monitoringAddr=:15014 --log_output_level=default:info --domain cluster.local --keepaliveMaxServerConnectionAge 30m";
  const container = {
    name: "discovery",
    image,
    args: ["discovery", ...stock.split(" "), ...args],
    env: Object.entries(variables).map(([name, it]) => ({
      name,
      [typeof it === "string" ? "value" : "valueFrom"]: it,
    })),
    envFrom: more.envFrom,
    volumeMounts: ["/etc/cacerts", "/var/run/secrets/istiod/tls", ...mounts].map((mountPath) => ({ mountPath })),
  };
  const labels = { app: "istiod", "istio.io/rev": revision, ...more.labels };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: revision === "default" ? "istiod" : `istiod-${revision}`, namespace: "istio-system", labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
  };
}
