import { expect, test } from "vitest";
import { meshManifests, toYaml } from "../../bench/manifests.ts";
import { generateMesh, hostOf } from "../../bench/mesh.ts";
import { GATEWAY_POD } from "../../bench/traffic-manifests.ts";
import { ControlPlane, parseManifests, snapshotToJson } from "../../core/index.ts";
import { TRAFFIC_KINDS } from "../support/arbitraries.ts";

const SIZE = { services: 60, pods: 150, namespaces: 5, seed: 1 };
const yamlOf = (size) => toYaml(meshManifests(generateMesh(size)));

test("the seed decides the mesh", () => {
  expect(yamlOf(SIZE)).toBe(yamlOf(SIZE));
  expect(yamlOf({ ...SIZE, seed: 2 })).not.toBe(yamlOf(SIZE));
});

test("the mesh has the size asked for, is varied, and loads without a diagnostic", () => {
  const { apps } = generateMesh(SIZE);
  const pods = apps.flatMap((app) => app.pods);
  expect(new Set(apps.map((app) => app.address)).size).toBe(60);
  expect(new Set(pods.map((pod) => pod.address)).size).toBe(150);
  expect(new Set(apps.map((app) => app.ports[0].name))).toEqual(new Set(["http", "grpc", "tcp"]));
  expect(apps.some((app) => app.ports.length > 1 && app.rule?.subsets && app.route)).toBe(true);

  const { documents, diagnostics } = parseManifests(yamlOf(SIZE));
  const plane = new ControlPlane();
  expect([...diagnostics, ...plane.apply({ put: documents }).diagnostics]).toEqual([]);
  const { endpoints } = plane.snapshot(plane.proxyOf(pods[0].namespace, pods[0].name));
  expect(endpoints.filter(({ name }) => name.includes("|app-"))).toHaveLength(
    apps.reduce((sum, app) => sum + app.ports.length * (app.rule?.subsets ? 3 : 1), 0),
  );
});

test("a large mesh has gateways, routes and extensions of every kind, and its gateway serves each published service", () => {
  const mesh = generateMesh({ ...SIZE, services: 300, pods: 300 });
  const manifests = meshManifests(mesh);
  const present = new Set(manifests.map(({ apiVersion, kind }) => `${apiVersion.split("/")[0]} ${kind}`));
  const absent = TRAFFIC_KINDS.filter((kind) => !present.has(kind));
  expect(absent.map((kind) => kind.split(" ")[1])).toEqual(["ServiceEntry", "Sidecar", "WorkloadEntry"]);

  const plane = new ControlPlane();
  plane.applyText(toYaml(manifests));
  expect(plane.diagnostics()).toEqual([]);
  const { listeners, routes } = snapshotToJson(plane.snapshot(plane.proxyOf(GATEWAY_POD.namespace, GATEWAY_POD.name)));
  const served = JSON.stringify([listeners, routes]);
  expect(mesh.apps.filter((app) => app.published && !served.includes(`||${hostOf(app)}`))).toEqual([]);
});
