import { Code, ConnectError } from "@connectrpc/connect";
import { ControlPlane } from "../../../core/index.ts";
import { documentOf } from "./manifests.ts";
import { refOf, type ResourceStorage, type Row } from "./storage.ts";

type Stored = Pick<Row, "key" | "json">;

const PREFIX = "ConfigMap/";

/** Other ConfigMaps hold roots. */
const holdsSettings = (key: string) => key.startsWith(PREFIX) && refOf(key).name === "istio";

function trustDomainOf(configMaps: readonly Stored[]): string {
  const plane = new ControlPlane();
  plane.apply({ put: configMaps.map(documentOf), contain: true });
  return plane.trust.trustDomain;
}

/** Every identity and policy depends on the trust domain, so no cluster may change one that another has set. */
export function keepTrustDomain(
  storage: ResourceStorage,
  rows: ReadonlyMap<string, string>,
  remove: readonly string[],
): void {
  const touched = new Set([...rows.keys(), ...remove].filter(holdsSettings));
  if (touched.size === 0) return;
  const stored = storage
    .keys(PREFIX)
    .filter(holdsSettings)
    .map((key) => storage.get(key)!);
  const put = [...rows].flatMap(([key, json]) => (touched.has(key) ? { key, json } : []));
  const before = trustDomainOf(stored);
  const after = trustDomainOf([...stored.filter(({ key }) => !touched.has(key)), ...put]);
  if (before === after) return;
  const pushing = new Set(Array.from(touched, (key) => refOf(key).cluster));
  const setter = stored
    .filter((row) => trustDomainOf([row]) === before)
    .map(({ key }) => refOf(key).cluster)
    .find((cluster) => cluster && !pushing.has(cluster));
  if (!setter) return;
  throw new ConnectError(
    `this would change the trust domain from ${before}, which cluster ${setter} set, to ${after}; apply the mesh's own MeshConfig to choose one`,
    Code.FailedPrecondition,
  );
}
