import * as fc from "fast-check";
import { maybe, pick } from "./arbitraries-names.ts";
import { mesh } from "./arbitraries.ts";

const TUNNELS = [
  { annotations: { "ambient.istio.io/redirection": "enabled" } },
  { labels: { "networking.istio.io/tunnel": "http" } },
];

const MARKS = {
  Pod: TUNNELS,
  WorkloadEntry: TUNNELS,
  ServiceEntry: TUNNELS,
  Namespace: [
    { labels: { "istio.io/dataplane-mode": "ambient" } },
    { labels: { "topology.istio.io/network": "east" } },
  ],
};

function marked(value, choice) {
  const [[field, added] = []] = Object.entries(MARKS[value.kind]?.[choice] ?? {});
  return field ? { ...value, metadata: { ...value.metadata, [field]: { ...value.metadata[field], ...added } } } : value;
}

/** Any mesh, with some of its workloads taking HBONE. */
export const ambientMesh = fc
  .tuple(mesh, fc.array(maybe(pick(0, 0, 1)), { minLength: 7 }))
  .map(([manifests, choices]) => manifests.map((value, at) => marked(value, choices[at % choices.length])));
