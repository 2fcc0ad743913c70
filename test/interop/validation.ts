// Has real Envoy load a proxy's whole configuration. It makes no connection, and has no network to make one on.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { envoyBootstrap } from "../../core/index.ts";
import { ENVOY, PEER_PATH } from "./harness/peers.ts";

const FROM_AGENT = { apiConfigSource: { apiType: "GRPC", grpcServices: [{ envoyGrpc: { clusterName: "sds-grpc" } }] } };

/** Validation fetches nothing, so what would be discovered goes inline, where Envoy checks it too. */
export function inlined({ clusters, endpoints, listeners, routes, extensions }) {
  const inline = (_, value) => {
    const extension = value?.configDiscovery && extensions.find(({ name }) => name === value.name);
    // A Wasm module is pilot-agent's to fetch, and it rewrites the filter before Envoy sees it.
    if (extension && !extension.typedConfig["@type"].endsWith(".Wasm"))
      return { ...value, configDiscovery: undefined, ...extension };
    // A static cluster is made before there is an aggregated stream to ask for its secrets.
    if (value?.sdsConfig?.ads) return { ...value, sdsConfig: FROM_AGENT };
    if (!value?.rds) return value;
    const table = routes.find(({ name }) => name === value.rds.routeConfigName);
    // As over RDS, a route may name a cluster that does not exist.
    return { ...value, rds: undefined, routeConfig: { validateClusters: false, ...table } };
  };
  const withEndpoints = ({ edsClusterConfig, ...cluster }) =>
    edsClusterConfig
      ? {
          ...cluster,
          type: "STATIC",
          loadAssignment: endpoints.find(({ clusterName }) => clusterName === cluster.name),
        }
      : cluster;
  return JSON.parse(JSON.stringify({ clusters: clusters.map(withEndpoints), listeners }, inline));
}

const { node, layered_runtime, bootstrap_extensions } = envoyBootstrap({
  role: "sidecar",
  namespace: "default",
  name: "validation",
  addresses: ["10.244.0.1"],
  labels: {},
  domainSuffix: "cluster.local",
  server: { host: "127.0.0.1", port: 15010 },
  protocol: "delta",
  adminPort: 15000,
});

/** Envoy's complaint, or nothing if it takes them. */
export async function validate({ clusters, listeners }): Promise<string> {
  using folder = mkdtempDisposableSync(join(tmpdir(), "luff-validate-"));
  const file = join(folder.path, "envoy.json");
  const agents = ["sds-grpc", "sds-files-grpc", "sds-external"].map((name) => ({ name, http2_protocol_options: {} }));
  const own = agents.filter(({ name }) => !clusters.some((cluster) => cluster.name === name));
  writeFileSync(
    file,
    JSON.stringify({
      node,
      layered_runtime,
      bootstrap_extensions,
      static_resources: { listeners, clusters: [...own, ...clusters] },
    }),
  );
  const args = ["--net", ENVOY, "--mode", "validate", "--log-level", "error", "--config-path", file];
  // An access log may open /dev/stdout or /dev/stderr, which cannot be done to the sockets that Node would put there.
  const log = join(folder.path, "log");
  await using output = await open(log, "w");
  const envoy = spawn("unshare", args, { stdio: ["ignore", "ignore", output.fd], env: { PATH: PEER_PATH } });
  const [status, signal] = await once(envoy, "close");
  return status === 0 ? "" : `exit ${status ?? signal}: ${readFileSync(log, "utf8").slice(0, 1000)}`;
}
