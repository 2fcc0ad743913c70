/** Prometheus scrapes one port of a pod, so the agent serves the application's metrics with the proxy's. */
import type { Labels } from "../../base/labels.ts";
import { nonEmpty } from "../../base/records.ts";
import type { Path } from "../../ingest/document.ts";
import { errorAt, type Problem, quote } from "../../ingest/problem.ts";
import type { Container, Variable } from "../../model/pod.ts";
import { STATUS_PORT } from "./proxy-config.ts";
import type { ProxyPlan } from "./proxy.ts";
import { ifSet } from "./variables.ts";

/** As Go reads one. */
export const booleanIn = (text = ""): boolean | undefined =>
  /^(?:1|t|true)$/i.test(text) || (/^(?:0|f|false)$/i.test(text) ? false : undefined);

const PROXY_PORTS = new Set([15000, 15001, 15004, 15006, 15008, 15020, 15021, 15053, 15090]);

/** Prometheus sees no difference between `prometheus.io/port` and `prometheus_io_port`. */
const asLabel = (key: string) => key.replaceAll(/\W/g, "_");

const SCRAPING = [
  "prometheus.io/scrape",
  "prometheus.io/path",
  "prometheus.io/port",
  "prometheus.istio.io/scrape-targets",
];

const keyLike = (annotations: Labels, name: string) =>
  Object.keys(annotations).find((key) => asLabel(key) === asLabel(name));

const targetsIn = (list: string) =>
  list
    .split(",")
    .filter((entry) => entry.trim())
    .map((entry) => {
      const [port = "", ...path] = entry.split(":");
      return { port: port.trim(), path: path.join(":").trim() || "/metrics" };
    });

function portFault(text: string, agentPort: number): string | undefined {
  const port = /^\d{1,5}$/.test(text) ? Number(text) : 0;
  if (port < 1 || port > 65_535) return `${quote(text)} is not a port's number`;
  return port === agentPort || PROXY_PORTS.has(port) ? `port ${port} is the proxy's, not the application's` : undefined;
}

/** The pod's annotations from now on, and what the agent must be told. `root` is the annotations' path. */
export function mergedMetrics(
  { config, injector }: ProxyPlan,
  annotations: Labels,
  root: Path,
  problems: Problem[],
): { readonly annotations: Labels; readonly variables: readonly Variable[] } {
  const keys = SCRAPING.map((name) => keyLike(annotations, name));
  const [scrape = "", path = "", port = "", list = ""] = keys.map((key) => key && annotations[key]);
  const agentPort = config.statusPort ?? STATUS_PORT;
  const wanted = booleanIn(annotations["prometheus.istio.io/merge-metrics"]) ?? injector.defaults.mergeMetrics ?? true;
  if (!wanted || booleanIn(scrape) === false || port === String(agentPort)) return { annotations, variables: [] };

  const targets = nonEmpty(targetsIn(list));
  for (const target of targets ?? (port ? [{ port }] : [])) {
    const fault = portFault(target.port, agentPort);
    if (fault) problems.push(errorAt([...root, keys[targets ? 3 : 2]!], fault, "invalid-annotation"));
  }
  // Agents from before there were several targets read only the first.
  const [first = { path, port }] = targets ?? [];
  const own =
    (scrape || first.path || first.port) && JSON.stringify({ scrape, path: first.path, port: first.port, targets });
  const replaced = new Set(SCRAPING.map(asLabel));
  return {
    annotations: {
      ...Object.fromEntries(Object.entries(annotations).filter(([key]) => !replaced.has(asLabel(key)))),
      "prometheus.io/path": "/stats/prometheus",
      "prometheus.io/port": String(agentPort),
      "prometheus.io/scrape": "true",
    },
    variables: ifSet("ISTIO_PROMETHEUS_ANNOTATIONS", own),
  };
}

/** Names the port on which Envoy serves the merged metrics over mutual TLS, if it does. */
export function securePortAnnotation(annotations: Labels, proxy: Container): Labels {
  const name = "prometheus.istio.io/secure-port";
  const port = proxy.env?.findLast((each) => each.name === "ENVOY_SECURE_MERGED_METRICS_PORT")?.value;
  return port && port !== "0" && !keyLike(annotations, name) ? { [name]: port } : {};
}
