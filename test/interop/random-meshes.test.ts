import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { envoyBootstrap, snapshotToJson } from "../../core/index.ts";
import { pick, PROXIES, SIDECARS } from "../support/arbitraries-names.ts";
import { build, Ledger, mesh, runs } from "../support/arbitraries.ts";
import { proxyFor } from "../support/envoy-model.ts";
import { ENVOY, PEER_PATH } from "./harness/peers.ts";

/** Validation fetches nothing, so route tables and endpoints go inline, where Envoy checks them too. */
function inlined({ clusters, endpoints, listeners, routes }) {
  const withRoutes = (_, value) => {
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
  return { clusters: clusters.map(withEndpoints), listeners: JSON.parse(JSON.stringify(listeners, withRoutes)) };
}

function validate(proxy, resources) {
  using folder = mkdtempDisposableSync(join(tmpdir(), "luff-validate-"));
  const server = { host: "127.0.0.1", port: 15010 };
  const { node, layered_runtime } = envoyBootstrap({
    ...proxy,
    domainSuffix: "cluster.local",
    server,
    protocol: "delta",
  });
  const file = join(folder.path, "envoy.json");
  const agent = { name: "sds-grpc", http2_protocol_options: {} };
  const static_resources = { ...resources, clusters: [agent, ...(resources.clusters ?? [])] };
  writeFileSync(file, JSON.stringify({ node, layered_runtime, static_resources }));
  const args = ["--net", ENVOY, "--mode", "validate", "--log-level", "error", "--config-path", file];
  // An access log opens /dev/stdout, which cannot be done to the socket that Node would put there.
  const stdio = ["ignore", "ignore", "pipe"];
  return spawnSync("unshare", args, { stdio, encoding: "utf8", env: { ...process.env, PATH: PEER_PATH } });
}

test("real Envoy loads what random meshes render", async () => {
  await fc.assert(
    fc.property(mesh, pick(...PROXIES), pick("agent", "none"), (manifests, identity, certificates) => {
      const plane = build(new Ledger(manifests).documents);
      const proxy = { ...proxyFor(plane, identity), build: "upstream", certificates };
      const { status, stderr } = validate(proxy, inlined(snapshotToJson(plane.snapshot(proxy))));
      expect(status, stderr.slice(-1000)).toBe(0);
    }),
    runs(60),
  );
});

test("the same check refuses a table that has a domain twice", () => {
  const plane = build([]);
  const proxy = { ...proxyFor(plane, SIDECARS[0]), build: "upstream" };
  const snapshot = JSON.stringify(snapshotToJson(plane.snapshot(proxy))).replaceAll(
    '"domains":["*"]',
    '"domains":["*","*"]',
  );
  expect(validate(proxy, inlined(JSON.parse(snapshot))).stderr).toContain("Only a single wildcard domain");
});
