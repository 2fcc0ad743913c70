import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseManifests } from "../../core/index.ts";

const { documents } = parseManifests(
  readFileSync(join(import.meta.dirname, "../runtimes/meshes/cluster.yaml"), "utf8"),
);
const { stringData } = documents[0].value;

/** A key pair that is the same in every run, so that a seed gives the same mesh. */
export const FIXED = { chain: stringData["tls.crt"], key: stringData["tls.key"] };
