import { expect, test } from "vitest";
import { manifest, planeOf, rendered } from "../support/mesh.ts";
import { envoyFilter, names, patch, patchedBy, SHOP, TILL, type } from "./support.ts";

const SUBSETS = manifest(
  "DestinationRule",
  "shop/till",
  "host: till, subsets: [{ name: v1, labels: { version: v1 } }]",
);
const merge = (value, cluster = { name: TILL }) => patch("CLUSTER", "MERGE", { cluster }, value);
const add = (value) => patch("CLUSTER", "ADD", {}, value);
const snapshot = ({ plane }) => plane.snapshot(plane.proxyOf("shop", "till"));
const plain = patchedBy();

test.each([
  [{ cluster: { name: TILL, portNumber: 1 } }, [TILL]],
  [{ cluster: { portNumber: 80, subset: "v1" } }, ["outbound|80|v1|till.shop.svc.cluster.local"]],
  [{ cluster: { service: "cart.shop.svc.cluster.local" } }, ["outbound|80||cart.shop.svc.cluster.local"]],
  [
    { context: "SIDECAR_INBOUND", cluster: { service: "till.shop.svc.cluster.local" } },
    ["inbound|5432||", "inbound|8080||"],
  ],
  [{ cluster: { portNumber: 8080 } }, ["inbound|8080||"]],
  [{ context: "SIDECAR_INBOUND" }, ["InboundPassthroughCluster", "inbound|5432||", "inbound|8080||"]],
  [{ context: "SIDECAR_INBOUND", cluster: { name: "PassthroughCluster" } }, []],
])("%j matches %j", (match, expected) => {
  const filter = envoyFilter([patch("CLUSTER", "MERGE", match, { name: "ignored", connect_timeout: "7s" })]);
  const { clusters } = rendered(planeOf([...SHOP, SUBSETS, filter]), "shop/till");
  expect(names(Object.values(clusters).filter(({ connectTimeout }) => connectTimeout === "7s"))).toEqual(expected);
});

test("a map's entry is replaced whole, and a zero overrides nothing", () => {
  const { clusters } = patchedBy(
    merge({ per_connection_buffer_limit_bytes: 9, metadata: { filter_metadata: { mine: { a: 1 } } } }),
    merge({ per_connection_buffer_limit_bytes: 0, metadata: { filter_metadata: { mine: { b: 2 } } } }),
  );
  expect(clusters[TILL].perConnectionBufferLimitBytes).toBe(9);
  expect(clusters[TILL].metadata.filterMetadata).toEqual({
    ...plain.clusters[TILL].metadata.filterMetadata,
    mine: { b: 2 },
  });
});

const socket = (name) => ({
  name,
  typed_config: { ...type("transport_sockets.tls.v3.UpstreamTlsContext"), sni: "mine" },
});

test("a transport socket is merged into the match that has its name, or else set if there are none", () => {
  const value = { connect_timeout: "7s", transport_socket: socket("envoy.transport_sockets.tls") };
  const { clusters } = patchedBy(merge(value), merge(value, { name: "PassthroughCluster" }));
  const expected = structuredClone(plain.clusters[TILL]);
  expected.transportSocketMatches[0].transportSocket.typedConfig.sni = "mine";
  expect(clusters[TILL]).toEqual(expected);
  expect(clusters.PassthroughCluster.transportSocket.typedConfig.sni).toBe("mine");
  const other = patchedBy(merge({ transport_socket: socket("other") }));
  expect(other.clusters).toEqual(plain.clusters);
  expect(other.said).toEqual([expect.stringContaining("matches nothing")]);
});

test("a patch that one cluster cannot take still reaches the rest", () => {
  const { clusters, said } = patchedBy(
    patch("CLUSTER", "MERGE", {}, { lb_policy: "RANDOM" }),
    patch("CLUSTER", "MERGE", {}, { connect_timeout: "7s" }),
  );
  expect(clusters[TILL]).toMatchObject({ lbPolicy: "RANDOM", connectTimeout: "7s" });
  expect(clusters.PassthroughCluster).toMatchObject({ lbPolicy: "CLUSTER_PROVIDED", connectTimeout: "7s" });
  expect(said).toEqual([expect.stringMatching(/\[0\]: is left out of the cluster \w*PassthroughCluster|inbound/)]);
});

test("a generated cluster keeps its name unless it is removed", () => {
  const mine = add({ name: TILL, connect_timeout: "7s" });
  const kept = patchedBy(mine);
  expect(kept.clusters).toEqual(plain.clusters);
  expect(kept.said).toEqual([expect.stringContaining("is taken")]);
  const replaced = patchedBy(mine, patch("CLUSTER", "REMOVE", { cluster: { name: TILL } }));
  expect(replaced.clusters[TILL]).toEqual({ name: TILL, connectTimeout: "7s" });
  expect(replaced.endpoints[TILL]).toBeUndefined();
});

test("a cluster needs the assignment that it ends up naming, if that comes from the control plane", () => {
  const eds = (name, eds_config) => add({ name, type: "EDS", eds_cluster_config: { eds_config, service_name: TILL } });
  const result = patchedBy(
    eds("ads", { ads: {} }),
    eds("file", { path_config_source: { path: "/endpoints" } }),
    merge({ eds_cluster_config: { service_name: "elsewhere" } }),
  );
  const needs = Object.fromEntries(snapshot(result).clusters.map((it) => [it.name, it.needs]));
  expect([needs["ads"], needs["file"], needs[TILL]]).toEqual([[TILL], [], ["elsewhere"]]);
});

test("an assignment's version covers the patches of its cluster, and of no other", () => {
  const versions = (...patches) =>
    Object.fromEntries(snapshot(patchedBy(...patches)).endpoints.map((it) => [it.name, it.version]));
  const all = [versions(), versions(merge({ connect_timeout: "1s" })), versions(merge({ connect_timeout: "2s" }))];
  expect(new Set(all.map((it) => it[TILL])).size).toBe(3);
  expect(new Set(all.map((it) => it["outbound|80||cart.shop.svc.cluster.local"])).size).toBe(1);
});
