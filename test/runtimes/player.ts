import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { ControlPlane, formatDiagnostic, parseManifests, snapshotToJson } from "../../core/index.ts";

/** Gives a function that carries out one step on a control plane. Steps and their results are JSON. */
export function player(wake = (_stream) => {}) {
  const plane = new ControlPlane();
  const streams = [];
  const actions = {
    load(text) {
      const parsed = parseManifests(text, { file: "mesh.yaml" });
      const { accepted, diagnostics } = plane.apply({ put: parsed.documents, prune: true });
      return { accepted, diagnostics: [...parsed.diagnostics, ...diagnostics].map(formatDiagnostic) };
    },
    render: (namespace, name) => snapshotToJson(plane.snapshot(plane.proxyOf(namespace, name))),
    explain: (request) => plane.explain(request),
    /** Each workload's resources as bytes, a gRPC application's too, and all that is said of the mesh. */
    survey() {
      const proxies = plane.workloads().map((id) => plane.proxyOf(...id.split("/")));
      const snapshots = [...proxies, { ...proxies[0], role: "grpc" }].map((proxy) => plane.snapshot(proxy));
      snapshots.push(plane.ztunnelSnapshot());
      const statuses = plane.watchStatuses(() => {});
      const said = [plane.findings(), plane.check(), statuses.changes().map((ref) => statuses.get(ref))];
      statuses.stop();
      const resources = snapshots.flatMap((snapshot) => Object.values(snapshot).flat());
      return { said, resources: [...new Set(resources.map(({ parts }) => parts.map(bytesToHex).join("")))] };
    },
    open(protocol, identities) {
      const id = streams.length;
      streams.push(plane.openStream({ protocol, identities, wake: () => wake(id) }));
      return id;
    },
    receive: (id, hex) => streams[id].receive(hexToBytes(hex)),
    pull: (id) => streams[id].pull()?.parts.map(bytesToHex).join(""),
    close: (id) => streams[id].close(),
  };
  return ([action, ...args]) => actions[action](...args) ?? null;
}

export const replay = (script) => JSON.stringify(JSON.parse(script).map(player()));
