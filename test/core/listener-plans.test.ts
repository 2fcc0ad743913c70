import { expect, test } from "vitest";
import { parseManifests } from "../../core/index.ts";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { layersOf } from "../../core/render/renderers.ts";
import { Mesh } from "../../core/resolve/mesh.ts";
import { proxyBeside } from "../../core/resolve/proxies.ts";
import { viewOf } from "../../core/resolve/view.ts";
import { Store } from "../../core/store.ts";
import { pod, service } from "../support/mesh.ts";

const PLUGIN = `apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: own, namespace: shop }
spec: { selector: { matchLabels: { app: tuned } }, url: "https://plugins.example/own.wasm" }`;

/** How many more items the graph holds for the listeners of a sidecar with a plugin, beside one with none. */
function costOfPlugin(hosts) {
  const mesh = new Mesh(DEFAULT_SETTINGS);
  const services = Array.from({ length: hosts }, (_, at) => service(`bank/s${at}`, `10.96.0.${at + 1}`));
  const manifests = [pod("shop/plain", "10.0.0.1"), pod("shop/tuned", "10.0.0.2", "app: tuned"), PLUGIN, ...services];
  expect(new Store(mesh).apply({ put: parseManifests(manifests.join("\n---\n")).documents }).accepted).toBe(true);
  const [plain, tuned] = ["plain", "tuned"].map((name) => {
    const listeners = () =>
      layersOf(mesh, viewOf(mesh, proxyBeside(mesh, mesh.workloads.get(`Pod/shop/${name}`))), "listeners");
    const layers = mesh.watch(listeners, () => {}).get();
    return { version: layers.at(-1).get("0.0.0.0_80").version, held: mesh.tracker.members };
  });
  expect(tuned.version).not.toBe(plain.version);
  return tuned.held - plain.held;
}

test("a sidecar with filters of its own does not go through every host again", () => {
  expect(costOfPlugin(50)).toBe(costOfPlugin(5));
});
