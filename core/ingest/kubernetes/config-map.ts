import { holdsMeshConfig, readMeshConfigMap } from "../istio/mesh-config.ts";
import type { Kind } from "../kind.ts";
import type { Reader } from "../resource.ts";
import { holdsCredentials, readRootsConfigMap } from "./secret.ts";

const read: Reader = (value, reading) =>
  holdsMeshConfig(reading.ref.name, value) ? readMeshConfigMap(value, reading) : readRootsConfigMap(value, reading);

/** The mesh's settings, or the roots that something may trust. */
export const CONFIG_MAP: Kind = {
  shortName: "cm",
  versions: ["v1"],
  read,
  fallback: read,
  concerns: (name, value) => holdsMeshConfig(name, value) || holdsCredentials("ConfigMap", value),
};
