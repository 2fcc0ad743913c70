import { expect, onTestFinished, test, vi } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { INGRESS } from "../../core/resolve/ingress.ts";
import { manifest, planeOf, pod, put, service } from "../support/mesh.ts";

const BASE = [pod("shop/web", "10.1.0.1", "app: web"), service("shop/till", "10.96.0.1", "{ name: http, port: 80 }")];

const CHANGE = [
  service("shop/till", "10.96.0.1", "{ name: http, port: 81 }"),
  manifest("VirtualService", "shop/root", "hosts: [till], http: [{ delegate: { name: leaf } }]"),
  manifest("VirtualService", "shop/leaf", "http: [{ timeout: 7s, route: [{ destination: { host: till } }] }]"),
  "{ apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: { name: door, namespace: shop } }",
];

const served = (plane) => snapshotToJson(plane.snapshot(plane.proxyOf("shop", "web")));

test("a translation that throws leaves the mesh as it was, and able to take the change later", () => {
  const plane = planeOf(BASE);
  const before = served(plane);
  const rows = vi.spyOn(INGRESS, "rows").mockImplementation(() => {
    throw new Error("fault");
  });
  onTestFinished(() => rows.mockRestore());
  expect(() => put(plane, CHANGE)).toThrow("fault");
  expect(served(plane)).toEqual(before);

  rows.mockRestore();
  put(plane, CHANGE);
  expect(served(plane)).not.toEqual(before);
  expect(served(plane)).toEqual(served(planeOf([BASE[0], ...CHANGE])));
});
