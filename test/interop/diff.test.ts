import { expect, test } from "vitest";
import { ControlPlane } from "../../core/index.ts";
import { manifest, pod } from "../support/mesh.ts";
import { eventually, useMesh } from "./harness/index.ts";
import { server } from "./scenarios/cast.ts";
import { resource } from "./scenarios/identity.ts";

const V1 = server(1, { sidecar: "delta", agent: "luff" });
const mesh = useMesh({ files: [], pods: [V1] });

const echo = (...ports) =>
  manifest("Service", "app/echo", `clusterIP: 10.96.0.10, selector: { app: echo }, ports: [${ports.join()}]`);
const [HTTP, TCP] = ["{ name: http, port: 8080 }", "{ name: tcp, port: 9090 }"];
const DENY = JSON.stringify(
  resource("AuthorizationPolicy", "app/deny", {
    action: "DENY",
    rules: [{ to: [{ operation: { ports: ["8080"] } }] }],
  }),
);
const PEERS = JSON.stringify(resource("PeerAuthentication", "app/peers", { mtls: { mode: "DISABLE" } }));
const VERSIONS = [[echo(HTTP, TCP)], [echo(HTTP, TCP), DENY], [echo(HTTP, TCP), PEERS], [echo(HTTP), PEERS]];

function planeOf(manifests) {
  const plane = new ControlPlane({ offline: true });
  plane.applyText([pod("app/v1", V1.address, "app: echo"), ...manifests].join("\n---\n"));
  return plane;
}

test("Envoy updates in place, replaces and removes as many listeners as a diff says", async () => {
  const envoy = mesh.envoy("v1");
  const counts = async () => {
    const [updated, inPlace, removed] = await Promise.all(
      ["modified", "in_place_updated", "removed"].map((name) => envoy.total(`^listener_manager\\.listener_${name}$`)),
    );
    return { chains: inPlace, replaced: updated - inPlace, removed };
  };
  mesh.luff.write("echo.yaml", VERSIONS[0].join("\n---\n"));
  await eventually(async () => expect(await envoy.listenerNames()).toContain("10.96.0.10_9090"));
  await mesh.expectSettled();

  const expected = await counts();
  const reasons = new Set();
  for (const [at, next] of VERSIONS.slice(1).entries()) {
    const [{ drains }] = planeOf(VERSIONS[at]).diff(planeOf(next)).proxies;
    for (const { reason } of drains) expected[reason]++;
    for (const { reason } of drains) reasons.add(reason);
    mesh.luff.write("echo.yaml", next.join("\n---\n"));
    await eventually(async () => expect(await counts()).toEqual(expected));
    await mesh.expectSettled();
  }
  expect(reasons).toEqual(new Set(["chains", "replaced", "removed"]));
});
